// Frame queues between two threads, beside a map and an unmap for every frame.
#include "compare.hpp"

#include <glcuda/frame_queue.hpp>

#include <future>
#include <optional>
#include <thread>

using namespace bench;
using namespace test;
using glcuda::QueuePolicy;
using Buffers = glcuda::FrameQueue<glcuda::SharedBuffer<unsigned>>;
using Images = glcuda::FrameQueue<glcuda::SharedImage<unsigned>>;

namespace {

constexpr glcuda::QueueOptions eight_in_order{QueuePolicy::in_order, 8};

/// A thread that keeps a shared GL context current, since making one current takes milliseconds.
class Worker {
public:
    Worker() = default;
    Worker(const Worker&) = delete;
    ~Worker() {
        post({});
        thread_.join();
    }

    std::future<void> run(std::function<void()> job) {
        std::packaged_task<void()> task{std::move(job)};
        auto done = task.get_future();
        post(std::move(task));
        return done;
    }

private:
    void post(std::packaged_task<void()> task) {
        const std::lock_guard lock{mutex_};
        next_ = std::move(task);
        posted_.notify_one();
    }

    void serve() {
        context_.make_current();
        for (std::unique_lock lock{mutex_};; next_.reset()) {
            posted_.wait(lock, [this] { return next_.has_value(); });
            if (!next_->valid()) return context_.release();
            (*next_)();
        }
    }

    glcuda::HeadlessContext context_ = gl_context().create_shared();
    std::mutex mutex_;
    std::condition_variable posted_;
    std::optional<std::packaged_task<void()>> next_;
    std::thread thread_{&Worker::serve, this};
};

/// A queue's two ends, kept from run to run. Latency is from publish() to the end of acquire().
template <class Producer, class Consumer> class Pipeline {
public:
    Pipeline(Producer producer, Consumer consumer)
        : producer_{std::move(producer)}, consumer_{std::move(consumer)} {}

    /// `pause` is the consumer's time between frames.
    template <class Write, class Read>
    auto frames(Write write, Read read, Clock::duration pause = {}) {
        return [this, write, read, pause](unsigned count, unsigned stamp) {
            std::vector<Clock::time_point> published(count);
            auto producing = worker_.run([&] {
                for (unsigned i = 0; i < count; ++i) {
                    auto frame = producer_.acquire();
                    write(frame, stamp - count + i + 1);
                    published[i] = Clock::now();
                    frame.publish();
                }
            });
            for (std::size_t index = 0; index + 1 < count;) {
                const auto frame = consumer_.acquire();
                index = frame.number() - sent_;
                latencies_.push_back(microseconds(Clock::now() - published[index]));
                read(frame);
                if (pause.count() > 0) producing.wait_for(pause);
            }
            producing.get();
            sent_ += count;
        };
    }

    void report(benchmark::State& state) const {
        state.counters["latency_us"] = median(latencies_);
    }

private:
    Worker worker_;
    Producer producer_;
    Consumer consumer_;
    std::vector<double> latencies_;
    unsigned long long sent_ = 0;
};

/// GL's share of a frame that CUDA reads: a one-thread shader that writes a word.
class GLWriter {
public:
    explicit GLWriter(bool to_image)
        : to_image_{to_image}, program_{compute_program(std::string{R"(
              layout(local_size_x = 1) in;
              layout(std430, binding = 0) buffer To { uint to; };
              layout(binding = 0, r32ui) uniform uimage2D image;
              layout(location = 0) uniform uint word;
              void main() {)"} + (to_image ? "imageStore(image, ivec2(0), uvec4(word)); }"
                                           : "to = word; }"))} {
        glFinish();
    }

    void operator()(GLuint name, unsigned word) const {
        glUseProgram(program_);
        glUniform1ui(0, word);
        if (to_image_) glBindImageTexture(0, name, 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_R32UI);
        else glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, name);
        glDispatchCompute(1, 1, 1);
    }

private:
    bool to_image_;
    GLuint program_;
};

auto word_in(const DeviceMemory& memory) {
    return [&memory] { return first_word(read_device(memory.address, 4, stream())); };
}

template <class Write> auto map_each_frame(Raw& raw, GLuint buffer, Write write) {
    return each_frame([&raw, buffer, write](unsigned stamp) {
        raw.map();
        write(raw.pointer(), stamp, stream());
        raw.unmap();
        gl_reads(buffer);
    });
}

const auto show = [](const auto& frame) { gl_reads(frame.gl_handle()); };
const auto show_image = [](const auto& frame) { gl_samples(frame.gl_handle()); };

} // namespace

COMPARISON(simulation_with_viewer) {
    const Buffers queue{1024, {QueuePolicy::newest_only}};
    Pipeline pipeline{queue.cuda_producer(stream()), queue.gl_consumer()};
    const DeviceMemory alone{4096};
    const Buffer buffer{4096};
    Raw raw{buffer};
    const auto step = [](const auto& frame, unsigned stamp) {
        simulate(frame.view().device_ptr(), stamp, stream());
    };
    compare(state, {{"glcuda", pipeline.frames(step, show, std::chrono::microseconds{16'667}),
                     seen_by_gl, 3000},
                    {"alone",
                     each_frame([&](unsigned stamp) { simulate(alone.address, stamp, stream()); }),
                     word_in(alone), 1000},
                    {"map_each", map_each_frame(raw, buffer, simulate), seen_by_gl}});
    pipeline.report(state);
}

COMPARISON(simulation_with_image_viewer) {
    const Images queue{{1920, 1080}, GL_R32UI, {QueuePolicy::newest_only}};
    Pipeline pipeline{queue.cuda_producer(stream()), queue.gl_consumer()};
    const DeviceMemory state_of_it{4096};
    const glcuda::SharedImage<unsigned> unseen{{1920, 1080}, GL_R32UI};
    const auto step = [&](CUsurfObject surface, unsigned stamp) {
        simulate(state_of_it.address, stamp, stream());
        shade(surface, 0, 1920, 1080, stamp);
    };
    const auto queued = pipeline.frames(
        [&](const auto& frame, unsigned stamp) { step(frame.view().surface(), stamp); }, show_image,
        std::chrono::microseconds{16'667});
    const auto alone = each_frame(
        [&, surface = unseen.view().surface()](unsigned stamp) { step(surface, stamp); });
    compare(state,
            {{"glcuda", queued, seen_by_gl, 3000}, {"alone", alone, word_in(state_of_it), 1000}});
    pipeline.report(state);
}

COMPARISON(images_from_cuda_to_gl) {
    const Images queue{{32, 32}, GL_R32UI, eight_in_order};
    Pipeline pipeline{queue.cuda_producer(stream()), queue.gl_consumer()};
    const Image image{r32ui, {GL_TEXTURE_2D, 32, 32}};
    for (const GLenum filter : {GLenum{GL_TEXTURE_MIN_FILTER}, GLenum{GL_TEXTURE_MAG_FILTER}})
        glTexParameteri(GL_TEXTURE_2D, filter, GL_NEAREST);
    const glcuda::RegisteredImage<unsigned> registered{image, GL_TEXTURE_2D};
    const auto write = [](const auto& frame, unsigned stamp) {
        write_texel(frame.view().surface(), stamp);
    };
    const auto map_each = each_frame([&](unsigned stamp) {
        if (const auto mapping = registered.map(stream())) write(mapping, stamp);
        gl_samples(image);
    });
    compare(state, {{"glcuda", pipeline.frames(write, show_image), seen_by_gl, 2000},
                    {"map_each", map_each, seen_by_gl}});
    pipeline.report(state);
}

COMPARISON(buffers_from_cuda_to_gl) {
    const Buffers queue{1024, eight_in_order};
    Pipeline pipeline{queue.cuda_producer(stream()), queue.gl_consumer()};
    const Buffer buffer{4096};
    Raw raw{buffer};
    const auto write = [](const auto& frame, unsigned stamp) {
        write_word(frame.view().device_ptr(), stamp, stream());
    };
    compare(state, {{"glcuda", pipeline.frames(write, show), seen_by_gl, 2000},
                    {"map_each", map_each_frame(raw, buffer, write_word), seen_by_gl}});
    pipeline.report(state);
}

COMPARISON(buffers_from_gl_to_cuda) {
    const Buffers queue{1024, eight_in_order};
    Pipeline pipeline{queue.gl_producer(), queue.cuda_consumer(stream())};
    const GLWriter gl_writes{false};
    const DeviceMemory seen{4};
    const Buffer buffer{4096};
    Raw raw{buffer};
    const auto map_each = each_frame([&](unsigned stamp) {
        gl_writes(buffer, stamp);
        raw.map();
        copy_word(seen.address, raw.pointer());
        raw.unmap();
    });
    const auto queued = pipeline.frames(
        [&](const auto& frame, unsigned stamp) { gl_writes(frame.gl_handle(), stamp); },
        [&](const auto& frame) { copy_word(seen.address, frame.view().device_ptr()); });
    compare(state,
            {{"glcuda", queued, word_in(seen), 2000}, {"map_each", map_each, word_in(seen)}});
    pipeline.report(state);
}

COMPARISON(images_from_gl_to_cuda) {
    const Images queue{{32, 32}, GL_R32UI, eight_in_order};
    Pipeline pipeline{queue.gl_producer(), queue.cuda_consumer(stream())};
    const GLWriter gl_writes{true};
    const DeviceMemory seen{4};
    const Image image{r32ui, {GL_TEXTURE_2D, 32, 32}};
    for (const GLenum filter : {GLenum{GL_TEXTURE_MIN_FILTER}, GLenum{GL_TEXTURE_MAG_FILTER}})
        glTexParameteri(GL_TEXTURE_2D, filter, GL_NEAREST);
    const glcuda::RegisteredImage<const unsigned> registered{image, GL_TEXTURE_2D};
    const auto map_each = each_frame([&](unsigned stamp) {
        gl_writes(image, stamp);
        const auto mapping = registered.map(stream());
        copy_texel(seen.address, mapping.view().texture());
    });
    const auto queued = pipeline.frames(
        [&](const auto& frame, unsigned stamp) { gl_writes(frame.gl_handle(), stamp); },
        [&](const auto& frame) { copy_texel(seen.address, frame.view().texture()); });
    compare(state,
            {{"glcuda", queued, word_in(seen), 2000}, {"map_each", map_each, word_in(seen)}});
    pipeline.report(state);
}
