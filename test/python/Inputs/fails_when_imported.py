import ops

ops.launch(ops.LIMIT, 9)
