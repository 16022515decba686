#pragma once

#include <atomic>
#include <memory>

namespace circlet::passes {

/// What compression loses. Weights are compressed as they are streamed, so the largest error is
/// known once the file is written. Copies share their values.
class WeightLog {
public:
    void note(float error) const {
        float known = losses_->largestError.load();
        while (known < error && !losses_->largestError.compare_exchange_weak(known, error)) {
        }
    }
    /// For a kernel that rounds its inputs to 8 bits, however exact its weights are.
    void noteRoundedInputs() const { losses_->roundsInputs = true; }

    float largestError() const { return losses_->largestError; }
    bool roundsInputs() const { return losses_->roundsInputs; }

private:
    struct Losses {
        std::atomic<float> largestError = 0;
        std::atomic<bool> roundsInputs = false;
    };

    std::shared_ptr<Losses> losses_ = std::make_shared<Losses>();
};

} // namespace circlet::passes
