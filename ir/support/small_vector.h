#pragma once

#include <boost/container/small_vector.hpp>

namespace circlet {

/// A vector that allocates nothing while it is short, for the lists that are made for every node
/// in every pass.
template <class T, std::size_t kInlineSize = 4>
using SmallVector = boost::container::small_vector<T, kInlineSize>;

} // namespace circlet
