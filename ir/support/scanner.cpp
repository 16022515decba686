#include "ir/support/scanner.h"

#include "ir/support/error.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <iomanip>
#include <sstream>

namespace circlet {
namespace {

constexpr int kMaxDepth = 200;

bool startsIdentifier(char c) {
    return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_';
}

bool continuesIdentifier(char c) {
    return startsIdentifier(c) || std::isdigit(static_cast<unsigned char>(c)) != 0 || c == '.';
}

} // namespace

bool Scanner::atEnd() {
    while (position_ < text_.size()) {
        if (text_[position_] == '#') {
            position_ = std::min(text_.find('\n', position_), text_.size());
        } else if (std::isspace(static_cast<unsigned char>(text_[position_])) != 0) {
            ++position_;
        } else {
            return false;
        }
    }
    return true;
}

char Scanner::peek() {
    return atEnd() ? '\0' : text_[position_];
}

bool Scanner::accept(std::string_view token) {
    if (atEnd() || !text_.substr(position_).starts_with(token)) {
        return false;
    }
    position_ += token.size();
    return true;
}

void Scanner::expect(std::string_view token) {
    if (!accept(token)) {
        error("expected '" + std::string(token) + "'");
    }
}

std::string Scanner::name() {
    std::string result;
    if (accept("\"")) {
        while (position_ < text_.size() && text_[position_] != '"') {
            if (text_[position_] == '\\' && position_ + 1 < text_.size()) {
                ++position_;
            }
            result += text_[position_++];
        }
        expect("\"");
        return result;
    }
    if (!startsIdentifier(peek())) {
        error("expected a name");
    }
    while (position_ < text_.size() && continuesIdentifier(text_[position_])) {
        result += text_[position_++];
    }
    return result;
}

template <class Number>
Number Scanner::number() {
    if (atEnd()) {
        error("expected a number");
    }
    Number value{};
    const auto [end, problem] =
        std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
    if (problem != std::errc{}) {
        error("expected a number");
    }
    position_ = end - text_.data();
    return value;
}

std::int64_t Scanner::integer() {
    return number<std::int64_t>();
}

double Scanner::real() {
    return number<double>();
}

float Scanner::singleReal() {
    return number<float>();
}

std::size_t Scanner::position() {
    return atEnd() ? text_.size() : position_;
}

Scanner::Nested::Nested(Scanner& scanner) : scanner_(scanner) {
    if (++scanner_.depth_ > kMaxDepth) {
        scanner_.error("nested too deeply");
    }
}

void Scanner::errorAt(std::size_t position, std::string_view message) const {
    const auto line = 1 + std::ranges::count(text_.substr(0, position), '\n');
    const std::string_view rest = text_.substr(position, 20);
    fail(Reason::MalformedModel, "line {}: {} at '{}'", line, message,
         rest.substr(0, rest.find('\n')));
}

std::string quoteName(std::string_view text) {
    if (!text.empty() && startsIdentifier(text.front()) &&
        std::ranges::all_of(text, continuesIdentifier)) {
        return std::string(text);
    }
    std::ostringstream stream;
    stream << std::quoted(text);
    return stream.str();
}

} // namespace circlet
