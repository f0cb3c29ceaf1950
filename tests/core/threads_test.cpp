#include "../support/test.hpp"

#include <glcuda/mapping.hpp>

#include <future>

using namespace test;
using glcuda::RegisteredBuffer;

TEST_SUITE_BEGIN("threads");

TEST_CASE("any context of the share group works, on any thread") {
    const Buffer buffer{pattern(64, 1)};
    RegisteredBuffer<> registered{buffer};
    glFinish();
    const auto shared = gl_context().create_shared();
    on_another_thread([&] {
        shared.make_current();
        const glcuda::Context cuda;
        if (const auto mapping = registered.map(nullptr)) {
            CHECK(read(mapping.view(), nullptr) == pattern(64, 1));
            fill(mapping.view(), 2, nullptr);
        }
        glFinish();
        registered.unregister();
        shared.release();
    });
    CHECK(read_buffer(buffer) == filled(64, 2));
}

TEST_CASE("two threads register, map and destroy at once, and release for each other") {
    const auto work = [](const glcuda::HeadlessContext& context, unsigned first_word) {
        context.make_current();
        const glcuda::Context cuda;
        const Stream own;
        bool right = true;
        for (unsigned word = first_word; word < first_word + 100; ++word) {
            const Buffer buffer{64};
            RegisteredBuffer<> registered{buffer, word % 2 == 0 ? glcuda::Fallback::never
                                                                : glcuda::Fallback::always};
            if (const auto mapping = registered.map(own.get()))
                fill(mapping.view(), word, own.get());
            right = right && read_buffer(buffer) == filled(64, word);
            on_another_thread([&] { registered = {}; });
        }
        context.release();
        return right;
    };
    const auto one = gl_context().create_shared(), two = gl_context().create_shared();
    auto first = std::async(std::launch::async, work, std::cref(one), 1000);
    auto second = std::async(std::launch::async, work, std::cref(two), 2000);
    CHECK(first.get());
    CHECK(second.get());
    CHECK(glcuda::collect() == 0);
}

TEST_CASE("of two threads that map one resource, one gets it and the other an error") {
    const Buffer buffer{4};
    const RegisteredBuffer<unsigned> registered{buffer};
    glFinish();
    const auto count_up = [&](const glcuda::HeadlessContext& context) {
        context.make_current();
        const glcuda::Context cuda;
        for (int done = 0; done < 100;) {
            try {
                auto mapping = registered.map(nullptr);
                fill(mapping.view(), first_word(read(mapping.view(), nullptr)) + 1, nullptr);
                ++done;
            } catch (const glcuda::Error& error) {
                if (error.reason() != glcuda::Reason::already_mapped) throw;
            }
        }
        glFinish();
        context.release();
    };
    const auto one = gl_context().create_shared(), two = gl_context().create_shared();
    auto first = std::async(std::launch::async, count_up, std::cref(one));
    auto second = std::async(std::launch::async, count_up, std::cref(two));
    first.get();
    second.get();
    CHECK(first_word(read_buffer(buffer)) == 200);
}

TEST_SUITE_END();
