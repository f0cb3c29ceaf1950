// GL objects that are not what they seem.
#include "../support/test.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/shared_buffer.hpp>

using namespace test;
using glcuda::RegisteredBuffer;
using glcuda::RegisteredImage;

namespace {

void check_written(const RegisteredBuffer<>& registered, unsigned word) {
    if (const auto mapping = registered.map(stream())) fill(mapping.view(), word, stream());
    CHECK(first_word(read_buffer(registered.gl_handle())) == word);
}

} // namespace

TEST_SUITE_BEGIN("gl");

TEST_CASE("an object remade under its name is not the old one, and is left as it was") {
    for (const char* label : {"", "mesh"}) {
        Buffer buffer{16};
        Image image;
        glObjectLabel(GL_BUFFER, buffer, -1, label);
        glObjectLabel(GL_TEXTURE, image, -1, label);
        const RegisteredBuffer<> first{buffer};
        const RegisteredImage<> second{image, GL_TEXTURE_2D};
        glcuda::map(stream(), first, second).unmap();
        glDeleteBuffers(1, &buffer.name);
        glDeleteTextures(1, &image.name);
        buffer.assign(pattern(16, 1));
        image.allocate({});
        CHECK_ERROR(object_deleted, (), first.map(stream()));
        CHECK_ERROR(object_deleted, (), second.map(stream()));
        CHECK(read_buffer(buffer) == pattern(16, 1));
    }
}

TEST_CASE("a copy reaches a labelled object that was remade under its name") {
    const DeviceMemory memory{140};
    const auto array = glcuda::DeviceArray::interleaved(memory.as<uchar4>(), {7, 5}, 4);
    unsigned seed = 0;
    const auto check = [&](GLenum kind, GLuint name, const auto& resource, auto remake, auto read) {
        for (const char* label : {"mesh", "mesh", "rock"}) {
            remake();
            glObjectLabel(kind, name, -1, label);
            for (int frame = 0; frame < 2; ++frame) {
                write_device(memory.address, pattern(140, ++seed), stream());
                glcuda::copy(stream(), array, resource);
                CHECK(read() == pattern(140, seed));
            }
        }
    };
    const Buffer buffer{140};
    const auto remake_buffer = [&] { glDeleteBuffers(1, &buffer.name), buffer.assign(Bytes(140)); };
    check(GL_BUFFER, buffer, RegisteredBuffer<>{buffer, transports()[0]}, remake_buffer,
          [&] { return read_buffer(buffer); });
    for (const GLenum target : Words{GL_TEXTURE_2D, GL_RENDERBUFFER})
        for (const bool sets_least_lod : {false, true}) {
            Image image{rgba8, {target}};
            const auto remake = [&] {
                (target == GL_RENDERBUFFER ? glDeleteRenderbuffers : glDeleteTextures)(1,
                                                                                       &image.name);
                // Only the older of these two functions makes an object for a free name.
                const auto bind =
                    glcuda::HeadlessContext::get_proc_address("glBindRenderbufferEXT");
                if (target == GL_RENDERBUFFER)
                    reinterpret_cast<PFNGLBINDRENDERBUFFERPROC>(bind)(target, image);
                image.allocate(image.shape);
                if (sets_least_lod && target != GL_RENDERBUFFER)
                    glTextureParameterf(image, GL_TEXTURE_MIN_LOD, 0);
            };
            check(target == GL_RENDERBUFFER ? target : GL_TEXTURE, image,
                  RegisteredImage<>{image, target, transports()[0]}, remake,
                  [&] { return image.read(); });
        }
}

TEST_CASE("a texture that outlives its CUDA context is reported, since GL keeps it locked") {
    const Image image;
    std::optional<OwnContext> own{std::in_place};
    RegisteredImage<> registered{image, GL_TEXTURE_2D};
    own.reset();
    registered = {};
    CHECK(reports() == std::vector{glcuda::Reason::cuda_context_gone});
}

TEST_CASE("a texture whose label was cleared still maps") {
    const Image image;
    const RegisteredImage<> registered{image, GL_TEXTURE_2D, transports()[0]};
    glObjectLabel(GL_TEXTURE, image, -1, nullptr);
    if (const auto mapping = registered.map(stream()))
        write_array(mapping.view().array(), pattern(140, 1), stream());
    CHECK(image.read() == pattern(140, 1));
}

TEST_CASE("a label may be cleared or changed at any time") {
    const Buffer buffer{16};
    const RegisteredBuffer<> registered{buffer, transports()[0]};
    unsigned word = 0;
    for (const char* label : std::initializer_list<const char*>{nullptr, "a", "a", "", "b"}) {
        glObjectLabel(GL_BUFFER, buffer, -1, label);
        check_written(registered, ++word);
    }
}

TEST_CASE("a mip chain ends where a level no longer fits in height or format") {
    for (const auto fallback : transports())
        for (const auto& [format, height] : {std::pair{GL_RGBA8, 2}, {GL_RGBA16F, 8}}) {
            const Image image{rgba8, {GL_TEXTURE_2D, 8, 8, 1, 4}};
            glBindTexture(GL_TEXTURE_2D, image);
            glTexImage2D(GL_TEXTURE_2D, 0, format, 8, height, 0, GL_RGBA, GL_FLOAT, nullptr);
            const RegisteredImage<> registered{image, GL_TEXTURE_2D, fallback};
            const auto mapping = registered.map(stream());
            CHECK(mapping.view().levels() == 1);
        }
}

TEST_CASE("the internal formats 3 and 4 are RGB and RGBA") {
    const DeviceMemory memory{140};
    write_device(memory.address, pattern(140, 1), stream());
    for (const unsigned channels : {3U, 4U}) {
        const Image image{{channels, channels == 3 ? GLenum{GL_RGB} : GLenum{GL_RGBA},
                           GL_UNSIGNED_BYTE, channels, 1}};
        glcuda::copy(stream(),
                     glcuda::DeviceArray::interleaved(memory.as<unsigned char>(), {7, 5}, channels),
                     glcuda::GLImage{image, GL_TEXTURE_2D, transports()[0]});
        CHECK(image.read() == read_device(memory.address, image.bytes(), stream()));
    }
}

TEST_CASE("[mixed_contexts] resources made in several contexts of a share group map together") {
    const std::array buffers{Buffer{16}, Buffer{16}, Buffer{16}, Buffer{16}};
    std::vector<RegisteredBuffer<>> resources;
    glFinish();
    for (const Buffer& buffer : buffers) {
        std::optional<OtherGL> loader;
        if (resources.size() % 3 != 0) loader.emplace(OtherGL::shared);
        resources.emplace_back(buffer, transports()[0]);
    }
    for (const unsigned word : {1U, 2U}) {
        if (const auto mapping = glcuda::map(stream(), resources))
            for (const auto view : mapping) fill(view, word, stream());
        for (const Buffer& buffer : buffers) CHECK(read_buffer(buffer) == filled(16, word));
    }
}

TEST_CASE("contexts of two versions in one share group each use their own abilities") {
    void* display = gl_context().display();
    const DeviceMemory memory{140};
    for (const auto& versions : {std::array{33, 45}, std::array{45, 33}}) {
        void* first = nullptr;
        for (const int version : versions) {
            const int attributes[] = {0x3098, version / 10, 0x30FB, version % 10, 0x3038};
            void* context = eglCreateContext(display, nullptr, first, attributes);
            REQUIRE(eglMakeCurrent(display, nullptr, nullptr, context) != 0);
            const Image image;
            image.write(pattern(140, static_cast<unsigned>(version)));
            glcuda::copy(stream(), glcuda::GLImage{image, GL_TEXTURE_2D, transports()[0]},
                         glcuda::DeviceArray::interleaved(memory.as<uchar4>(), {7, 5}, 4));
            CHECK(read_device(memory.address, 140, stream()) == image.read());
            CHECK(glGetError() == GL_NO_ERROR);
            if (first == nullptr) first = context;
            else
                for (void* each : {first, context}) eglDestroyContext(display, each);
        }
    }
    restore_gl();
}

TEST_CASE("a pending error is the same error afterwards, also in a debug group") {
    using glcuda::GLProfile;
    for (const auto profile : {GLProfile::compatibility, GLProfile::core, GLProfile::es})
        for (const bool in_group : {false, true}) {
            // Of Mesa's contexts, only those for compatibility have a second kind of stack.
            if (in_group && profile != GLProfile::compatibility && !on_real_driver()) continue;
            const OtherGL context{profile};
            const Buffer buffer{16};
            glPopDebugGroup();
            if (in_group) glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "");
            const glcuda::SharedBuffer<> shared{16, transports()[0]};
            const RegisteredBuffer<> staged{buffer, glcuda::Fallback::always};
            glcuda::map(stream(), shared, staged).unmap();
            CHECK(glGetError() == GL_STACK_UNDERFLOW);
        }
}

TEST_CASE("a bound texture that another context deleted is no obstacle") {
    const Image image, doomed;
    const glcuda::GLImage handle{image, GL_TEXTURE_2D, transports()[0]};
    const DeviceMemory memory{140};
    image.write(pattern(140, 1));
    glBindTexture(GL_TEXTURE_2D, doomed);
    {
        const OtherGL other{OtherGL::shared};
        glDeleteTextures(1, &doomed.name);
    }
    glcuda::copy(stream(), handle,
                 glcuda::DeviceArray::interleaved(memory.as<uchar4>(), {7, 5}, 4));
    CHECK(read_device(memory.address, 140, stream()) == pattern(140, 1));
    glBindTexture(GL_TEXTURE_2D, 0);
}

TEST_SUITE_END();
