// What the scenarios of --bounds expect of a failure.
#pragma once

#include "scenario.h"

/// Such as "4 of 4", for the index and extent that the statements fail with.
#define FINDING(...) finding(THROWN(culprit::bounds_error, __VA_ARGS__))
inline std::string finding(const culprit::bounds_error& error) {
  EXPECT(error.context_alive());
  return text_of(error.index()) + " of " + text_of(error.extent());
}

#define MESSAGE(...) message(THROWN(culprit::bounds_error, __VA_ARGS__))
inline std::string message(const culprit::bounds_error& error) {
  EXPECT(error.context_alive());
  return error.what();
}
