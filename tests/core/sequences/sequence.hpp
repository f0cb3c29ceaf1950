// A list of things that a program does to one buffer: how to draw one at random, print it and
// shrink it.
#pragma once

#include <glad/gl.h>

#include <glcuda/egl.hpp>

#include <algorithm>
#include <functional>
#include <random>
#include <string>
#include <vector>

namespace sequences {

// Each entry: the operation, and how often it is drawn.
// clang-format off
#define SEQUENCE_OPERATIONS(X) \
    X(make_resource, 2) X(drop_resource, 1) X(cuda_write, 10) X(cuda_read, 7) X(slow_cuda_turn, 6) \
    X(upload, 6) X(pointer_write, 4) X(pointer_replace_range, 1) X(pointer_replace_all, 1) \
    X(clear, 3) X(copy_in, 3) X(shader_write, 2) X(shader_flip, 2) X(pack_pixels, 1) \
    X(feedback, 1) X(pointer_read, 4) X(read_back, 4) X(copy_out, 3) X(shader_read, 2) \
    X(unpack_pixels, 1) X(draw, 2) X(orphan, 2) X(refill, 2) X(resize, 1) X(change_usage, 1) \
    X(recycle, 1) X(invalidate, 1) X(finish, 2) X(flush, 1) X(switch_context, 2)
// clang-format on

enum class Operation {
#define SEQUENCE_X(name, weight) name,
    SEQUENCE_OPERATIONS(SEQUENCE_X)
#undef SEQUENCE_X
};

/// The bytes that a step works on. `resize` and `change_usage` use it to choose their outcome. So
/// does `recycle`, which changes both the size and the usage, and gives no data.
enum class Part { all, first_word, middle, last_word, first_half };

struct Step {
    Operation operation;
    Part part = Part::all;
};

inline constexpr GLenum usages[] = {GL_STATIC_DRAW, GL_DYNAMIC_DRAW, GL_STREAM_DRAW,
                                    GL_STATIC_READ, GL_DYNAMIC_READ, GL_STREAM_READ,
                                    GL_STATIC_COPY, GL_DYNAMIC_COPY, GL_STREAM_COPY};

struct Sequence {
    std::size_t size = 4;
    GLenum usage = 0; ///< 0 stands for glBufferStorage, with `flags`.
    std::vector<Step> steps;
    glcuda::GLProfile profile = glcuda::GLProfile::core;
    bool by_name = true; ///< Whether it uses direct state access, where the profile has that.
    bool finishes_between_writes = false; ///< Between two of GL's, with no mapping between them.
    GLbitfield flags = 0;
    unsigned neighbours = 0;           ///< Small buffers that lie in GL's system heap already.
    bool maps_during_feedback = false; ///< No other program can be used then.
};

inline std::string to_text(const Sequence& sequence) {
#define SEQUENCE_X(name, weight) #name,
    const char* const operations[] = {SEQUENCE_OPERATIONS(SEQUENCE_X)};
#undef SEQUENCE_X
    const char* const parts[] = {"", "(first word)", "(middle)", "(last word)", "(first half)"};
    const char* const profiles[] = {"core", "compatibility", "es"};
    std::string text = std::string{profiles[static_cast<int>(sequence.profile)]} + ", " +
                       std::to_string(sequence.size) + " bytes, usage " +
                       std::to_string(sequence.usage) + ", flags " +
                       std::to_string(sequence.flags) + ", " + std::to_string(sequence.neighbours) +
                       " neighbours" + (sequence.by_name ? ", by name" : ", by binding") +
                       (sequence.maps_during_feedback ? ", during feedback" : "") +
                       (sequence.finishes_between_writes ? ", with glFinish:" : ":");
    for (const Step& step : sequence.steps)
        text += std::string{" "} + operations[static_cast<int>(step.operation)] +
                parts[static_cast<int>(step.part)];
    return text;
}

inline Sequence random_sequence(unsigned seed, bool finishes_between_writes) {
    const GLbitfield read = GL_MAP_READ_BIT, write = GL_MAP_WRITE_BIT,
                     dynamic = GL_DYNAMIC_STORAGE_BIT, client = GL_CLIENT_STORAGE_BIT,
                     lasting = write | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    const GLbitfield flags[] = {0,
                                dynamic,
                                write,
                                read,
                                read | write,
                                dynamic | write,
                                dynamic | read | write,
                                dynamic | read | write | client,
                                dynamic | client,
                                lasting,
                                lasting | dynamic};
    const std::size_t sizes[] = {1, 2, 3, 4, 5, 16, 256, 4096, 4100, 16384, 65536, 262144};
    std::mt19937 random{seed};
    const auto pick = [&](const auto& list) { return list[random() % std::size(list)]; };

    Sequence sequence;
    sequence.size = random() % 16 == 0 ? std::size_t{1} << (20 + random() % 4) : pick(sizes);
    sequence.usage = random() % 5 == 0 ? 0 : pick(usages);
    sequence.flags = sequence.usage == 0 ? pick(flags) : 0;
    sequence.profile = static_cast<glcuda::GLProfile>(seed / 16 % 3); // Switching is slow.
    sequence.by_name = random() % 2 == 0;
    sequence.finishes_between_writes = finishes_between_writes;
    sequence.maps_during_feedback = random() % 8 == 0;
    sequence.neighbours = random() % 4;

    // Leaving some operations out makes long runs of the others likelier.
    std::vector<Operation> urn;
#define SEQUENCE_X(name, weight)                                                                   \
    if (Operation::name == Operation::cuda_write || random() % 3 != 0)                             \
        urn.insert(urn.end(), weight, Operation::name);
    SEQUENCE_OPERATIONS(SEQUENCE_X)
#undef SEQUENCE_X
    // GL's system heap does harm only after these have all come together.
    if (random() % 4 == 0)
        for (const Operation often :
             {Operation::cuda_write, Operation::cuda_write, Operation::pointer_write,
              Operation::draw, Operation::read_back, Operation::switch_context})
            urn.insert(urn.end(), 30, often);
    sequence.steps.resize(4 + random() % 20);
    for (Step& step : sequence.steps)
        step = {pick(urn), random() % 2 == 0 ? Part::all : static_cast<Part>(random() % 5)};
    return sequence;
}

/// A sequence that still fails, and from which no single step can be left out.
inline Sequence shrink(Sequence sequence, const std::function<bool(const Sequence&)>& fails) {
    const auto try_change = [&](const std::function<void(Sequence&)>& change) {
        Sequence simpler = sequence;
        change(simpler);
        const bool still_fails = fails(simpler);
        if (still_fails) sequence = simpler;
        return still_fails;
    };
    try_change([](Sequence& s) { s.size = std::min<std::size_t>(s.size, 65536); });
    for (bool shorter = true; shorter;) {
        shorter = false;
        for (auto i = static_cast<std::ptrdiff_t>(sequence.steps.size()); i-- > 0;)
            shorter |= try_change([i](Sequence& s) { s.steps.erase(s.steps.begin() + i); });
    }
    for (std::size_t i = 0; i < sequence.steps.size(); ++i)
        try_change([i](Sequence& s) { s.steps[i].part = Part::all; });
    return sequence;
}

#undef SEQUENCE_OPERATIONS

} // namespace sequences
