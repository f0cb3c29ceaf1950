// Situations that need a process of their own. It does not link the driver, as a user's would not.
#include <glad/gl.h>

#include <glcuda/copy.hpp>
#include <glcuda/diagnose.hpp>
#include <glcuda/egl.hpp>
#include <glcuda/frame_queue.hpp>

#include <EGL/egl.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <optional>
#include <thread>

namespace {

int expected_reports = 0, reports = 0;

// Constructed first, so destroyed after everything else.
const struct Verdict {
    ~Verdict() {
        if (reports == expected_reports) return;
        std::fprintf(stderr, "the handler heard %d, not %d\n", reports, expected_reports);
        _exit(1);
    }
} verdict;

std::ofstream log_file; // Only its destructor writes out what it holds.
void (*write_neighbours_log)(const char* path) = nullptr;
std::string log_path;

/// Leaves text in each kind of buffer that only a whole exit writes out.
void write_logs() {
    log_file.open(log_path + ".program");
    log_file << "whole\n";
    write_neighbours_log((log_path + ".neighbour").c_str());
    std::ios::sync_with_stdio(false);
    std::cout << "whole\n";
}

std::optional<glcuda::HeadlessContext> static_context;
glcuda::RegisteredBuffer<> static_buffer;

GLuint start_gl() {
    static_context.emplace();
    gladLoadGL(glcuda::HeadlessContext::get_proc_address);
    GLuint buffer = 0;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, 64, nullptr, GL_DYNAMIC_DRAW);
    return buffer;
}

bool parent_survives_a_fork(GLuint buffer) {
    glcuda::RegisteredBuffer<> registered{buffer};
    glcuda::SharedBuffer<> shared{64};
    if (fork() == 0) {
        int status = 1;
        try {
            registered.map(nullptr).unmap();
        } catch (const glcuda::Error& error) {
            status = error.reason() == glcuda::Reason::forked ? 0 : 2;
        }
        registered = {};
        shared = {};
        write_logs();
        std::exit(status);
    }
    int status = -1;
    wait(&status);
    glcuda::map(nullptr, registered, shared).unmap();
    return status == 0 && glcuda::diagnose().verdict == glcuda::Diagnosis::Verdict::zero_copy;
}

void leave_threads_running() {
    static std::atomic<int> frames{0};
    const glcuda::FrameQueue<glcuda::SharedBuffer<>> queue{64};
    std::thread{[queue] {
        for (auto producer = queue.cuda_producer(nullptr);;) producer.acquire().publish();
    }}.detach();
    std::thread{[queue, context = static_context->create_shared()] {
        context.make_current();
        for (auto consumer = queue.gl_consumer(); consumer.acquire();) ++frames;
    }}.detach();
    while (frames < 100) std::this_thread::yield();
}

/// Shared memory outlives `main`. Another thread makes a context by itself, and may release it.
void leave_a_strangers_thread(bool keeps_context) {
    static const auto* const shared = new glcuda::SharedBuffer<>{64};
    static_cast<void>(shared->gl_handle());
    static std::atomic<bool> is_ready{false};
    std::thread{[keeps_context, display = eglGetCurrentDisplay(), first = eglGetCurrentContext()] {
        eglBindAPI(EGL_OPENGL_API);
        eglMakeCurrent(display, nullptr, nullptr,
                       eglCreateContext(display, nullptr, first, nullptr));
        if (eglGetCurrentContext() == nullptr) _exit(4);
        if (!keeps_context) eglMakeCurrent(display, nullptr, nullptr, nullptr);
        for (is_ready = true;;) pause();
    }}.detach();
    while (!is_ready) std::this_thread::yield();
}

/// A handler of `on_exit` belongs to no module, so only an ordinary exit runs it.
void expect_ordinary_exit(bool is_expected) {
    static bool must_run = is_expected, has_run = false;
    std::atexit([] {
        if (has_run != must_run) _exit(5);
    });
    on_exit([](int, void*) { has_run = true; }, nullptr);
}

/// A worker that keeps calling glcuda while the process exits, until the destructor joins it.
class Pool {
public:
    Pool() = default;
    Pool(const Pool&) = delete;

    ~Pool() {
        // The worker must not be held up, so it gets through further calls before it is stopped.
        const int seen = calls_;
        for (int tries = 0; calls_ < seen + 3; ++tries) {
            if (tries == 2000) _exit(3);
            usleep(1000);
        }
        stops_ = true;
        worker_.join();
    }

    void start(GLuint buffer) {
        static_buffer = glcuda::RegisteredBuffer<>{buffer};
        worker_ = std::thread{[this] {
            for (; !stops_; ++calls_) glcuda::collect();
        }};
    }

private:
    std::atomic<int> calls_{0};
    std::atomic<bool> stops_{false};
    std::thread worker_;
};

/// The handler is registered after the drivers have started, and before glcuda first uses GL.
void save_at_exit(GLuint buffer) {
    static GLuint name = buffer;
    std::atexit([] {
        const unsigned word = 7;
        unsigned saved = 0;
        glNamedBufferSubData(name, 0, 4, &word);
        const glcuda::SharedBuffer<unsigned> copy{16};
        glcuda::copy(nullptr, static_buffer, glcuda::DeviceArray::linear(copy.data(), 16));
        glcuda::map(nullptr, static_buffer, copy).unmap();
        glGetNamedBufferSubData(copy.gl_handle(), 0, 4, &saved);
        static_buffer.unregister();
        reports += saved == word ? 1 : 0;
    });
    static_buffer = glcuda::RegisteredBuffer<>{buffer};
    expected_reports = 1; // The handler counts itself.
}

bool run(const std::string& scenario) {
    const GLuint buffer = start_gl();
    if (scenario == "static_after_main") {
        static_buffer = glcuda::RegisteredBuffer<>{buffer};
    } else if (scenario == "save_at_exit") {
        save_at_exit(buffer);
    } else if (scenario == "local_static_after_main") {
        static const glcuda::RegisteredBuffer<> local{buffer};
        static const auto mapping = local.map(nullptr);
    } else if (scenario == "after_gl_context") {
        const glcuda::RegisteredBuffer<> registered{buffer};
        static_context.reset();
        start_gl(); // May well reuse the context's handle and the buffer's name.
        expected_reports = 1;
    } else if (scenario == "fork") {
        return parent_survives_a_fork(buffer);
    } else if (scenario == "exit_with_threads") {
        leave_threads_running();
        write_logs();
    } else if (scenario == "exit_with_strangers_context" || scenario == "exit_with_idle_thread") {
        expect_ordinary_exit(scenario == "exit_with_idle_thread");
        leave_a_strangers_thread(scenario == "exit_with_strangers_context");
        write_logs();
    } else if (scenario == "busy_pool_at_exit") {
        static Pool pool;
        pool.start(buffer);
        write_logs();
    } else if (scenario == "switches") {
        const glcuda::Diagnosis found = glcuda::diagnose();
        std::string off;
        for (const auto& workaround : found.workarounds)
            off += workaround.enabled ? "" : workaround.name + " ";
        expected_reports = 100;
        return off == "system_heap whole_cube " &&
               found.advice.at(0).find("sytem") != std::string::npos &&
               to_string(found).find("whole_cube is off") != std::string::npos;
    } else { // The name of the Reason that registering must give.
        const glcuda::Diagnosis found = glcuda::diagnose();
        std::cout << found;
        try {
            const glcuda::RegisteredBuffer<> registered{buffer};
        } catch (const glcuda::Error& error) {
            return scenario == to_string(error.reason()) && !found.advice.empty() &&
                   found.verdict != glcuda::Diagnosis::Verdict::zero_copy;
        }
        return false;
    }
    return reports == 0;
}

} // namespace

int main(int argc, char** argv) try {
    glcuda::set_error_handler([](const glcuda::Error& error) {
        std::fprintf(stderr, "heard: %s\n", error.what());
        reports += error.reason() == glcuda::Reason::never_released ? 1 : 100;
    });
    if (argc == 4) {
        write_neighbours_log =
            reinterpret_cast<void (*)(const char*)>(dlsym(dlopen(argv[2], RTLD_NOW), "write_log"));
        log_path = argv[3];
    }
    return argc >= 2 && run(argv[1]) ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
