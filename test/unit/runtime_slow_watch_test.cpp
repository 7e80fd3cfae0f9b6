// Which streams are asked about under slow=2.
#include "runtime/launches/slow_watch.h"
#include "test/unit/runtime_program.h"

namespace culprit::runtime {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct slow_streams : testing::Test, program {
  stream &one = add_stream(), &other = add_stream();
  slow_watch watch;

  std::vector<stream_id> lingering(seconds now) { return watch.find_lingering(history, now, 2s); }
};

TEST_F(slow_streams, a_launch_is_found_until_it_is_reported) {
  run(one);
  EXPECT_THAT(lingering(10s), IsEmpty());
  EXPECT_THAT(lingering(11s), IsEmpty());
  EXPECT_THAT(lingering(12s), ElementsAre(one.id));
  watch.mark_reported(one.id);
  EXPECT_THAT(lingering(20s), IsEmpty());

  succeed(wait_for(one));
  run(one);
  EXPECT_THAT(lingering(21s), IsEmpty());
  EXPECT_THAT(lingering(23s), ElementsAre(one.id));
}

TEST_F(slow_streams, a_stream_that_keeps_getting_launches_is_not_slow) {
  for (seconds now = 0s; now < 10s; now += 1s) {
    run(one);
    EXPECT_THAT(lingering(now), IsEmpty());
  }
}

TEST_F(slow_streams, a_launch_that_waits_for_another_stream_is_timed_from_that_streams_end) {
  run(one);
  order_after(other, record_event(one));
  run(other);
  lingering(0s);
  EXPECT_THAT(lingering(5s), ElementsAre(one.id));
  succeed(wait_for(one));
  EXPECT_THAT(lingering(6s), IsEmpty());
  EXPECT_THAT(lingering(8s), ElementsAre(other.id));
}

} // namespace
} // namespace culprit::runtime
