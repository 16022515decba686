#pragma once

#include <boost/describe/enum.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace circlet {

/// How the file stores the weights that the model has as floats.
enum class WeightFormat : std::uint8_t {
    F32,
    F16,
    Int8,     ///< Symmetric, with a scale for each output channel.
    BlocksQ8, ///< GGML's Q8_0: 32 values of 8 bits share an f16 scale.
    BlocksQ4, ///< GGML's Q4_0: likewise, of 4 bits.
    Int4,     ///< LiteRT's blocks: values of 4 bits share a positive f16 scale, which lies apart.
};
BOOST_DESCRIBE_ENUM(WeightFormat, F32, F16, Int8, BlocksQ8, BlocksQ4, Int4)

/// `f32`, `f16`, `int8`, `q8_0`, `q4_0` or `int4`.
std::string_view nameOf(WeightFormat format);
/// Fails with a usage error that lists the names.
WeightFormat weightFormatNamed(std::string_view name);
std::vector<std::string> weightFormatNames();

} // namespace circlet
