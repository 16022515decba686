#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace circlet {

/// Splits text into tokens for the parsers of dims and graphs. Skips blanks and `#` comments.
class Scanner {
public:
    explicit Scanner(std::string_view text) : text_(text) {}

    bool atEnd();
    /// The next character, or 0 at the end.
    char peek();
    bool accept(std::string_view token);
    void expect(std::string_view token);

    /// An identifier, or any text in double quotes.
    std::string name();
    std::int64_t integer();
    double real();
    /// Rounds the digits once, which going through a double would not.
    float singleReal();

    /// Parses `open item, item, ... close`.
    template <class ParseItem>
    void list(std::string_view open, std::string_view close, ParseItem parseItem) {
        expect(open);
        if (accept(close)) {
            return;
        }
        parseItem();
        while (accept(",")) {
            parseItem();
        }
        expect(close);
    }

    /// Counts the parser's recursion for as long as it lives, and fails before the stack does.
    class Nested {
    public:
        explicit Nested(Scanner& scanner);
        Nested(const Nested&) = delete;
        Nested& operator=(const Nested&) = delete;
        ~Nested() { --scanner_.depth_; }

    private:
        Scanner& scanner_;
    };

    /// Where the next token starts.
    std::size_t position();
    [[noreturn]] void error(std::string_view message) const { errorAt(position_, message); }
    [[noreturn]] void errorAt(std::size_t position, std::string_view message) const;

private:
    template <class Number>
    Number number();

    std::string_view text_;
    std::size_t position_ = 0;
    int depth_ = 0;
};

/// `text` as Scanner::name reads it: bare if it is an identifier, otherwise in quotes.
std::string quoteName(std::string_view text);

} // namespace circlet
