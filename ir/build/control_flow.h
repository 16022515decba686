#pragma once

#include "ir/build/builder.h"

#include <set>

// Builds If and While from callbacks. Inside them, any Expr from outside can simply be used.
namespace circlet {

Exprs buildIf(const Expr& condition, const std::function<Exprs()>& buildThen,
              const std::function<Exprs()>& buildElse);

/// Gives the carried values after the last iteration. If the body changes a size, the callbacks
/// run again with a symbol in its place.
Exprs buildWhile(const Exprs& initial, const std::function<Expr(const Exprs&)>& buildCondition,
                 const std::function<Exprs(const Exprs&)>& buildBody, bool runsAtLeastOnce = false);

/// The sizes that a loop's body changes, each by its carried value and its axis.
using ChangingSizes = std::set<std::pair<std::size_t, int>>;

/// Likewise, but the sizes in `changing` are symbols from the start, which saves building the body
/// again for them. Those that are found to change are added.
Exprs buildWhile(const Exprs& initial, const std::function<Expr(const Exprs&)>& buildCondition,
                 const std::function<Exprs(const Exprs&)>& buildBody, bool runsAtLeastOnce,
                 ChangingSizes& changing);

/// A loop of `count` iterations, whose body also gets an i32 scalar that counts from 0.
Exprs buildFor(const Dim& count, const Exprs& initial,
               const std::function<Exprs(const Expr&, const Exprs&)>& buildBody);

/// A new symbol for the one integer in `value`, which is only known at run time.
Dim bindSize(const Expr& value, Interval bounds);

} // namespace circlet
