import importlib

import culprit

# All of this comes before any checked code is loaded.
culprit.configure("check=deferred:log=silent")
culprit.on_failure(lambda report: print("the callback got", report["values"], report["rank"]))
ops = importlib.import_module("ops")
ops.launch(ops.LIMIT, 9)
