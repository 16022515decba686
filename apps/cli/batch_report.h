#pragma once

#include "apps/library/batch/batch.h"

namespace circlet::cli {

/// What is wrong with each model, then a table and the totals. The table of a long batch leaves out
/// the models that simply converted.
std::string batchText(const BatchReport& batch);

/// Scripts rely on its fields.
std::string batchJson(const BatchReport& batch);

/// A test case for each model: a failure if it is refused or changed, an error if it is invalid.
std::string batchJunit(const BatchReport& batch);

/// Workflow commands for GitHub Actions: one for each code of each model and one for its changes,
/// then the totals.
std::string batchAnnotations(const BatchReport& batch);

} // namespace circlet::cli
