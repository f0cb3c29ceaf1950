// Random copies, against a reference that shares nothing with the library. Each is right, or is
// refused for a reason that docs/copy.md lists.
//
// GLCUDA_DRAWS says how many to make, and GLCUDA_SEED which seed the first round has.
#include "property/image_draw.hpp"

#include <glcuda/frame_queue.hpp>

#include <cstdlib>
#include <deque>
#include <iostream>

using namespace property;
using test::stream;

namespace {

constexpr unsigned draws_in_round = 32;

using test::setting;

/// While the current program has been deleted, a pass cannot use its shaders.
struct PixelTransfersOnly {
    PixelTransfersOnly() {
        const GLuint program = test::compute_program("layout(local_size_x = 1) in; void main() {}");
        glUseProgram(program);
        glDeleteProgram(program);
    }
    PixelTransfersOnly(const PixelTransfersOnly&) = delete;
    ~PixelTransfersOnly() { glUseProgram(0); }
};

struct Tally {
    unsigned right = 0, refused = 0, wrong = 0;
};

void run_round(unsigned seed, const Formats& formats, Arena& arena, Tally& tally) {
    Dice dice{seed};
    arena.before.clear();
    const bool by_pixels = dice.one_in(3);
    std::deque<ImageDraw> draws;
    std::vector<const glcuda::RegisteredImage<>*> registered;
    std::vector<const glcuda::SharedImage<>*> shared;
    std::vector<const glcuda::GLImage*> images;
    const glcuda::Fallback fallback =
        dice.one_in(5) ? test::transports().back() : test::transports().front();
    while (draws.size() < draws_in_round) {
        if (draws.emplace_back(dice, formats, arena, fallback).is_left_out) draws.pop_back();
        else draws.back().end.add_to(registered, shared, images);
    }
    CHECK_MESSAGE(glGetError() == GL_NO_ERROR, draws.back().description());
    test::write_device(arena.device.address, arena.before, stream());

    std::vector<const ImageDraw*> made;
    const auto report = [&](const ImageDraw& draw, const std::string& what) {
        if (++tally.wrong <= 60)
            FAIL_CHECK("seed " << seed << std::string{by_pixels ? ", pixel transfers, " : ", "}
                               << draw.description() << ": " << what);
    };
    {
        std::optional<PixelTransfersOnly> no_shaders;
        if (by_pixels) no_shaders.emplace();
        const auto map_all = [&] {
            try {
                return glcuda::map(stream(), registered, shared, images);
            } catch (const glcuda::Error& error) {
                for (const ImageDraw& draw : draws)
                    if (draw.end.kind == ImageEnd::gl_image_view) report(draw, error.what());
                throw;
            }
        };
        const auto mapping = map_all();
        const auto copy_alone = [&](const ImageDraw& draw) {
            try {
                glcuda::copy(stream(), {draw.copy(mapping.views())});
                return true;
            } catch (const glcuda::Error& error) {
                if (error.reason() == draw.listed_refusal()) ++tally.refused;
                else report(draw, error.what());
                return false;
            }
        };
        std::vector<glcuda::Copy> batch;
        for (const ImageDraw& draw : draws) {
            if (draw.listed_refusal()) {
                if (copy_alone(draw) && draw.listed_refusal() == glcuda::Reason::unsupported_format)
                    report(draw, "it was not refused");
                continue;
            }
            batch.push_back(draw.copy(mapping.views()));
            made.push_back(&draw);
        }
        try {
            glcuda::copy(stream(), batch);
        } catch (const glcuda::Error& error) {
            const std::size_t count = made.size();
            made.erase(std::remove_if(made.begin(), made.end(),
                                      [&](const ImageDraw* draw) { return !copy_alone(*draw); }),
                       made.end());
            if (made.size() == count)
                FAIL_CHECK("seed " << seed << ": " << std::string{error.what()});
        }
    }
    arena.after = test::read_device(arena.device.address, arena.before.size(), stream());
    for (const ImageDraw* draw : made) {
        const std::string mistake = draw->first_mistake();
        if (mistake.empty()) ++tally.right;
        else report(*draw, mistake);
    }
}

/// Copies an array to some kind of buffer, and from there to another array.
void run_buffer_draw(unsigned seed, Arena& arena) {
    Dice dice{seed};
    arena.before.clear();
    const Type& type = types[dice.below(std::size(types))];
    const glcuda::Extent extent{1 + dice.below(20), 1 + dice.below(9), 1 + dice.below(3)};
    const unsigned channels = 1 + dice.below(7);
    const StridedArray from{dice, arena, type, extent, channels},
        to{dice, arena, type, extent, channels};
    from.fill(dice, type.least / 4, type.most / 4);
    test::write_device(arena.device.address, arena.before, stream());

    const std::size_t offset = dice.below(40);
    test::Bytes expected(offset);
    from.each([&](unsigned x, unsigned y, unsigned z, unsigned c) {
        const unsigned char* element = &arena.before[from.offset(x, y, z, c)];
        expected.insert(expected.end(), element, element + type.size);
    });
    const auto there_and_back = [&](const auto& buffer) {
        glcuda::copy(stream(), from.described, {buffer, offset});
        glcuda::copy(stream(), {buffer, offset}, to.described);
    };
    const auto check_gl = [&](GLuint name) {
        const test::Bytes found = test::read_buffer(name);
        CHECK(std::equal(expected.data() + offset, expected.data() + expected.size(),
                         found.data() + offset));
    };
    const auto use = [&](const auto& resource) {
        if (dice.one_in(2)) there_and_back(resource);
        else if (const auto mapping = resource.map(stream())) there_and_back(mapping.view());
        check_gl(resource.gl_handle());
    };
    const glcuda::Fallback fallback = dice.pick(test::transports());
    const unsigned kind = dice.below(3);
    if (kind == 0) {
        const test::Buffer buffer{expected.size()};
        use(glcuda::RegisteredBuffer<>{buffer, fallback});
    } else if (kind == 1) {
        use(glcuda::SharedBuffer<>{expected.size(), fallback});
    } else {
        glcuda::FrameQueue<glcuda::SharedBuffer<>> queue{
            expected.size(), {glcuda::QueuePolicy::in_order, 1, fallback}};
        auto producer = queue.cuda_producer(stream());
        auto frame = producer.acquire();
        there_and_back(frame);
        frame.publish();
        auto consumer = queue.gl_consumer();
        const auto shown = consumer.acquire();
        check_gl(shown.gl_handle());
    }
    arena.after = test::read_device(arena.device.address, arena.before.size(), stream());
    bool same = to.has_kept_its_gaps();
    to.each([&](unsigned x, unsigned y, unsigned z, unsigned c) {
        same = same && std::memcmp(&arena.after[to.offset(x, y, z, c)],
                                   &arena.before[from.offset(x, y, z, c)], type.size) == 0;
    });
    CHECK(same);
}

} // namespace

TEST_SUITE_BEGIN("property");

TEST_CASE("a copy with an image gives what double precision gives, or a listed refusal") {
    const Formats formats;
    CHECK(formats.all.size() > 120);
    CHECK(formats.registrable.size() > 40);
    CHECK(formats.shareable.size() > 40);
    CHECK(formats.renderable.size() > 30);
    Arena arena;

    // These keep the passes' shaders compiled from round to round.
    const test::Image texture;
    std::vector<glcuda::GLImage> kept;
    for (const glcuda::Fallback fallback : test::transports())
        glcuda::copy(stream(), kept.emplace_back(texture, GL_TEXTURE_2D, fallback),
                     glcuda::DeviceArray::interleaved(arena.device.as<float>(), {7, 5}, 1));

    const unsigned rounds = (setting("GLCUDA_DRAWS", 3000) + draws_in_round - 1) / draws_in_round,
                   first = setting("GLCUDA_SEED", 1);
    Tally tally;
    for (unsigned seed = first; seed < first + rounds; ++seed) {
        CAPTURE(seed);
        CHECK_NOTHROW(run_round(seed, formats, arena, tally));
    }
    std::cout << formats.all.size() << " formats: " << tally.right << " right, " << tally.refused
              << " refused, " << tally.wrong << " wrong\n";
    CHECK(tally.right > 0.85 * rounds * draws_in_round);
}

TEST_CASE("a copy with any kind of buffer keeps every element's bits") {
    Arena arena;
    const unsigned first = setting("GLCUDA_SEED", 1);
    for (unsigned seed = first; seed < first + 200; ++seed) {
        CAPTURE(seed);
        run_buffer_draw(seed, arena);
    }
}

TEST_SUITE_END();
