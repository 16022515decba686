// Usage: consumer MODEL OUTPUT [NAME VALUE]...
#include <circlet/circlet.h>

#include <iostream>

int main(int count, char** arguments) {
    std::vector<circlet::Option> options;
    for (int index = 3; index + 1 < count; index += 2) {
        options.push_back({arguments[index], arguments[index + 1]});
    }
    std::cout << "circlet " << circlet::version() << '\n';
    std::cout << (circlet::check(arguments[1], options) ? "fit" : "unfit") << '\n';

    const circlet::Result result = circlet::convert(arguments[1], arguments[2], options);
    for (const circlet::Problem& blocker : result.blockers) {
        std::cout << blocker.code << " at '" << blocker.node << "'\n";
    }
    for (const circlet::Port& input : result.inputs) {
        std::cout << input.name << ' ' << input.dtype;
        for (const std::string& size : input.shape) {
            std::cout << ' ' << size;
        }
        if (input.scale != 0) {
            std::cout << " scale " << input.scale << " zero " << input.zeroPoint;
        }
        std::cout << '\n';
    }
    return static_cast<int>(result.status);
}
