// The table in which kernels look up the object that a global pointer is in, under --bounds. The runtime writes it.
//
// It is a radix tree of *spans*. Its root, the *directory*, has one for each page of the address space. Where several objects
// share a page, its span is a link to a *node*, which has one for each 64th part of the page; and so on, down to single bytes.
// A span may also stand where its object is not, so a lookup tests that the object holds the address.
#pragma once

#include "record.h"

// NOLINTBEGIN(modernize-*,performance-enum-size): this header is C++11.
namespace culprit {
namespace detail {

enum span_layout : u32 {
  page_shift = 21,
  /// Addresses that are this many pages apart share a span of the directory.
  page_count = 1u << 17,
  node_shift = 6,
  node_length = 1u << node_shift,
  address_bits = 48,
  size_bits = 40,
  before_low_bits = 64 - size_bits,
  before_bits = before_low_bits + 14
};

enum span_kind : u32 {
  live_span,
  /// No byte of it may be accessed: it is freed, or is the host's.
  closed_span,
  /// Its limits are not certain, so it is not checked.
  unknown_span,
  /// `base` is the address of a node.
  link_span
};

/// All zero holds no address. A live span with nothing before it reads as two plain words, its base and its size.
struct alignas(16) span {
  u64 base : address_bits;
  u64 kind : 2;
  /// The two halves of *before*: the size of the object that ends exactly at `base`, if one does. A pointer to `base` may
  /// then be the end of that one.
  u64 before_high : before_bits - before_low_bits;
  u64 size : size_bits;
  u64 before_low : before_low_bits;
};

/// A pointer that is in no known object is held to the addresses that can exist. The lowest are the static variables of a
/// program that is not position-independent. A pointer under them is null, with perhaps an offset, and is held to the first
/// address that a device's memory may have.
static const u64 lowest_address = 1ull << 22, lowest_device_address = 1ull << 32, address_limit = 1ull << 49;

} // namespace detail
} // namespace culprit
// NOLINTEND(modernize-*,performance-enum-size)
