#include "../support/test.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/frame_queue.hpp>

#include <ctime>
#include <future>
#include <optional>

using namespace std::chrono_literals;
using namespace test;
using glcuda::QueuePolicy;
using Buffers = glcuda::FrameQueue<glcuda::SharedBuffer<unsigned>>;
using Images = glcuda::FrameQueue<glcuda::SharedImage<unsigned>>;

namespace {

Buffers make_buffers(QueuePolicy policy, unsigned depth,
                     glcuda::Fallback fallback = transports()[0]) {
    return Buffers{16, {policy, depth, fallback}};
}

// Each of the four writers stamps every word of a frame; each reader returns the frame's bytes.
template <class Frame> void stamp_with_cuda(const Frame& frame, unsigned word, CUstream in) {
    if constexpr (std::is_same_v<decltype(frame.size()), std::size_t>) fill(frame.view(), word, in);
    else write_array(frame.view().array(), filled(std::size_t{4} * frame.size().width, word), in);
}

template <class Frame> void stamp_with_gl(const Frame& frame, unsigned word) {
    if constexpr (std::is_same_v<decltype(frame.size()), std::size_t>)
        write_buffer(frame.gl_handle(), filled(4 * frame.size(), word));
    else glClearTexImage(frame.gl_handle(), 0, GL_RED_INTEGER, GL_UNSIGNED_INT, &word);
}

template <class Frame> Bytes read_with_cuda(const Frame& frame, CUstream in) {
    if constexpr (std::is_same_v<decltype(frame.size()), std::size_t>)
        return read(frame.view(), in);
    else return read_array(frame.view().array(), 4, in);
}

template <class Frame> Bytes read_with_gl(const Frame& frame) {
    if constexpr (std::is_same_v<decltype(frame.size()), std::size_t>) {
        return read_buffer(frame.gl_handle());
    } else {
        Bytes bytes(std::size_t{4} * frame.size().width);
        glGetTextureImage(frame.gl_handle(), 0, GL_RED_INTEGER, GL_UNSIGNED_INT,
                          static_cast<GLsizei>(bytes.size()), bytes.data());
        return bytes;
    }
}

unsigned words_in(unsigned frame) { return 4 + frame / 20 * 3; }

/// Sends 60 frames of changing size from another thread, and checks each one.
template <class Queue>
void send(const Queue& queue, bool from_cuda, bool to_cuda, QueuePolicy policy) {
    INFO("images ", std::is_same_v<Queue, Images>, ", from CUDA ", from_cuda, ", to CUDA ", to_cuda,
         ", policy ", int(policy));
    constexpr unsigned count = 60;
    const auto shared = gl_context().create_shared();
    CUcontext cuda = current_cuda_context();
    auto producing = std::async(std::launch::async, [&] {
        if (!from_cuda || std::is_same_v<Queue, Images>) shared.make_current();
        ok(cuCtxPushCurrent(cuda));
        const Stream own;
        const auto produce = [&](auto producer, auto stamp) {
            for (unsigned i = 0; i < count; ++i) {
                queue.resize({words_in(i)});
                auto frame = producer.acquire();
                stamp(frame, i);
                frame.publish();
            }
        };
        if (from_cuda)
            produce(queue.cuda_producer(own.get()),
                    [&](auto& frame, unsigned i) { stamp_with_cuda(frame, i, own.get()); });
        else produce(queue.gl_producer(), [](auto& frame, unsigned i) { stamp_with_gl(frame, i); });
        shared.release();
    });
    unsigned next = 0;
    const auto consume = [&](auto consumer, auto bytes_of) {
        while (const auto frame = consumer.acquire()) {
            const auto number = static_cast<unsigned>(frame.number());
            REQUIRE((policy == QueuePolicy::in_order ? number == next : number >= next));
            CAPTURE(number);
            REQUIRE(bytes_of(frame) == filled(std::size_t{4} * words_in(number), number));
            next = number + 1;
        }
        CHECK(consumer.closed());
    };
    if (to_cuda)
        consume(queue.cuda_consumer(stream()),
                [](auto& frame) { return read_with_cuda(frame, stream()); });
    else consume(queue.gl_consumer(), [](auto& frame) { return read_with_gl(frame); });
    producing.get();
    CHECK(next == count);
}

template <class Producer> void publish(Producer& producer, unsigned word) {
    auto frame = producer.try_acquire();
    REQUIRE(static_cast<bool>(frame));
    fill(frame.view(), word, stream());
    frame.publish();
}

} // namespace

TEST_SUITE_BEGIN("queue");

TEST_CASE("frames of changing size arrive whole, between any two sides, under both policies") {
    for (const auto fallback : transports())
        for (const auto policy : {QueuePolicy::in_order, QueuePolicy::newest_only})
            for (const bool from_cuda : {true, false})
                for (const bool to_cuda : {true, false}) {
                    INFO("staged ", fallback == glcuda::Fallback::always);
                    send(make_buffers(policy, 4, fallback), from_cuda, to_cuda, policy);
                    send(Images{{1}, GL_R32UI, {policy, 4, fallback}}, from_cuda, to_cuda, policy);
                }
    glcuda::collect();
}

TEST_CASE("one thread can be both ends, with a full ring of images") {
    const Images queue{{4}, GL_R32UI, {QueuePolicy::in_order, 3, transports()[0]}};
    auto producer = queue.gl_producer();
    auto consumer = queue.cuda_consumer(stream());
    for (unsigned i = 0; i < 20; ++i) {
        if (i >= 3) {
            const auto frame = consumer.acquire();
            CHECK(read_with_cuda(frame, stream()) == filled(16, i - 3));
        }
        auto frame = producer.acquire();
        stamp_with_gl(frame, i);
        frame.publish();
    }
}

TEST_CASE("a frame arrives only after the producer's slow work, and is reused only after the "
          "consumer's") {
    const Buffers queue = make_buffers(QueuePolicy::in_order, 1);
    auto producer = queue.gl_producer();
    auto consumer = queue.cuda_consumer(stream());
    const DeviceMemory kept{4};
    auto written = producer.acquire();
    stamp_with_gl(written, 1);
    slowly_copy_word(written.gl_handle(), 1, 0, 41);
    written.publish();
    if (const auto frame = consumer.acquire()) {
        stall(stream());
        ok(cuMemcpyDtoDAsync(kept.address, frame.view().device_ptr(), 4, stream()));
    }
    written = producer.acquire();
    stamp_with_gl(written, 0);
    glFinish();
    CHECK(first_word(read_device(kept.address, 4, stream())) == 42);
}

TEST_CASE("in order, a full queue holds the producer back") {
    const Buffers queue = make_buffers(QueuePolicy::in_order, 2);
    auto producer = queue.cuda_producer(stream());
    auto consumer = queue.gl_consumer();
    CHECK_FALSE(static_cast<bool>(consumer.try_acquire()));
    publish(producer, 1);
    publish(producer, 2);
    CHECK_FALSE(static_cast<bool>(producer.try_acquire()));
    CHECK_FALSE(static_cast<bool>(producer.acquire_for(2ms)));
    CHECK_FALSE(producer.closed());
    consumer.acquire().release();
    CHECK(static_cast<bool>(producer.acquire_for(10s)));
}

TEST_CASE("newest only, the producer never waits for a consumer that sits on a frame") {
    const Buffers queue = make_buffers(QueuePolicy::newest_only, 3);
    auto producer = queue.cuda_producer(stream());
    auto consumer = queue.gl_consumer();
    publish(producer, 0);
    auto held = consumer.acquire();
    for (unsigned i = 1; i <= 50; ++i) publish(producer, i);
    CHECK(read_with_gl(held) == filled(64, 0));
    CHECK_ERROR(invalid_argument, ("holds 1"), consumer.acquire());
    held.release();
    ok(cuStreamSynchronize(stream()));
    held = consumer.acquire();
    CHECK(held.number() == 50);
    CHECK(read_with_gl(held) == filled(64, 50));
    held.release();
    CHECK_FALSE(static_cast<bool>(consumer.acquire_for(2ms)));
}

TEST_CASE("an abandoned frame is never published") {
    const Buffers queue = make_buffers(QueuePolicy::in_order, 2);
    auto producer = queue.cuda_producer(stream());
    auto consumer = queue.gl_consumer();
    if (const auto abandoned = producer.acquire()) {
        fill(abandoned.view(), 1, stream());
        CHECK_ERROR(invalid_argument, ("Publish"), producer.acquire());
    }
    publish(producer, 2);
    const auto frame = consumer.acquire();
    CHECK(frame.number() == 0);
    CHECK(read_with_gl(frame) == filled(64, 2));
}

TEST_CASE("closing wakes a waiting side, which has used next to no processor time") {
    const Buffers queue = make_buffers(QueuePolicy::in_order, 2);
    auto waiting = std::async(std::launch::async, [&] {
        const bool got_one = static_cast<bool>(queue.gl_consumer().acquire());
        timespec used{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
        return !got_one && used.tv_sec == 0 && used.tv_nsec < 100'000'000;
    });
    CHECK(waiting.wait_for(300ms) == std::future_status::timeout);
    queue.close();
    CHECK(waiting.get());
    CHECK_FALSE(static_cast<bool>(queue.cuda_producer(stream()).acquire()));
}

TEST_CASE("a producer's exception reaches the consumer after the frames it published") {
    const Buffers queue = make_buffers(QueuePolicy::in_order, 2);
    auto consumer = queue.gl_consumer();
    const auto produce = [&] {
        auto producer = queue.cuda_producer(stream());
        publish(producer, 1);
        const auto unfinished = producer.acquire();
        throw std::logic_error{"in the producer"};
    };
    CHECK_THROWS_AS(produce(), std::logic_error);
    CHECK(consumer.acquire().number() == 0);
    CHECK_ERROR(queue_failed, ("exception"), consumer.acquire());
}

TEST_CASE("a consumer's exception wakes a waiting producer") {
    const Buffers queue = make_buffers(QueuePolicy::in_order, 1);
    auto producer = queue.cuda_producer(stream());
    auto consumer = queue.gl_consumer();
    publish(producer, 1);
    auto waiting = std::async(std::launch::async, [&] { static_cast<void>(producer.acquire()); });
    const auto consume = [&] {
        const auto frame = consumer.acquire();
        throw std::logic_error{"in the consumer"};
    };
    CHECK_THROWS_AS(consume(), std::logic_error);
    CHECK_ERROR(queue_failed, (), waiting.get());
}

TEST_CASE("a consumer with no GL context gets an error, and the frame is kept") {
    const Buffers queue = make_buffers(QueuePolicy::in_order, 2);
    auto producer = queue.cuda_producer(stream());
    auto consumer = queue.gl_consumer();
    publish(producer, 4);
    on_another_thread([&] { CHECK_ERROR(no_gl_context, (), consumer.acquire()); });
    const auto frame = consumer.acquire();
    CHECK(read_with_gl(frame) == filled(64, 4));
}

TEST_CASE("a frame's parts travel together, and a buffer can be partly filled") {
    using Parts = std::tuple<glcuda::SharedImage<uchar4>, glcuda::SharedImage<float>,
                             glcuda::SharedBuffer<unsigned>>;
    const DeviceMemory source{140};
    for (const auto fallback : transports()) {
        const glcuda::FrameQueue<Parts> queue{{{{7, 5}, GL_RGBA8}, {{2, 2}, GL_R32F}, 100},
                                              {glcuda::QueuePolicy::in_order, 2, fallback}};
        auto producer = queue.cuda_producer(stream());
        auto consumer = queue.gl_consumer();
        for (unsigned i = 1; i <= 4; ++i) {
            auto frame = producer.acquire();
            CHECK(frame.view<2>().size() == 100);
            CHECK_ERROR(out_of_range, ("100", "101"), frame.truncate<2>(101));
            frame.truncate<2>(i);
            const auto [colour, depth, indices] = frame.views();
            write_device(source.address, pattern(140, i), stream());
            glcuda::copy(stream(), glcuda::DeviceArray::interleaved(source.as<uchar4>(), {7, 5}, 4),
                         colour);
            write_array(depth.array(), pattern(16, i), stream());
            fill(indices, i, stream());
            frame.publish();

            const auto seen = consumer.acquire();
            CHECK(std::get<2>(seen.size()) == i);
            CHECK(read_texture(seen.gl_handle<0>(), rgba8, 140) == pattern(140, i));
            CHECK(read_texture(seen.gl_handle<1>(), {GL_R32F, GL_RED, GL_FLOAT, 1, 4}, 16) ==
                  pattern(16, i));
            CHECK(first_word(read_buffer(seen.gl_handle<2>())) == i);
        }
    }
}

TEST_CASE("a queue refuses what cannot work") {
    CHECK_ERROR(invalid_argument, ("depth is 0"), make_buffers(QueuePolicy::in_order, 0));
    CHECK_ERROR(invalid_argument, ("3 to"), make_buffers(QueuePolicy::newest_only, 2));
    const glcuda::QueueOptions options{QueuePolicy::in_order, 2, transports()[0]};
    CHECK_ERROR(wrong_type, ("GL_RGBA32F"), Images{{4, 4}, GL_RGBA32F, options});
    CHECK_ERROR(unsupported_format, ("DEPTH"), Images{{4, 4}, GL_DEPTH_COMPONENT32F, options});
    CHECK_ERROR(invalid_argument, ("0x4"), Images{{0, 4}, GL_R32UI, options});

    const Images queue{{1U << 30U, 1}, GL_R32UI, options};
    auto producer = queue.gl_producer();
    CHECK_ERROR(invalid_argument, ("producer"), queue.cuda_producer(stream()));
    CHECK_ERROR(gl_failure, ("extent"), producer.acquire());
    queue.resize({4, 4});
    auto frame = producer.acquire();
    frame.publish();
    CHECK_ERROR(not_mapped, (), frame.gl_handle());
}

TEST_SUITE_END();
