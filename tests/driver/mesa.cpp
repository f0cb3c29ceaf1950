#include "mesa.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <unistd.h>
#endif

#include <algorithm>
#include <cstring>

namespace test_double {
namespace {

struct Format {
    GLenum format, type;
    unsigned channels;
    CUarray_format array;
    bool registrable = true;
};

const std::map<GLenum, Format>& formats() {
    constexpr auto u8 = CU_AD_FORMAT_UNSIGNED_INT8, u16 = CU_AD_FORMAT_UNSIGNED_INT16,
                   u32 = CU_AD_FORMAT_UNSIGNED_INT32, s8 = CU_AD_FORMAT_SIGNED_INT8,
                   s16 = CU_AD_FORMAT_SIGNED_INT16;
#define FAMILY(name, floats, integers, format, integer_format, channels)                           \
    {GL_##name##16F##floats,                                                                       \
     {format, GL_HALF_FLOAT, channels, CU_AD_FORMAT_HALF, GL_##name##16F##floats != GL_RGB16F}},   \
        {GL_##name##32F##floats, {format, GL_FLOAT, channels, CU_AD_FORMAT_FLOAT}},                \
        {GL_##name##8UI##integers, {integer_format, GL_UNSIGNED_BYTE, channels, u8}},              \
        {GL_##name##16UI##integers, {integer_format, GL_UNSIGNED_SHORT, channels, u16}},           \
        {GL_##name##32UI##integers, {integer_format, GL_UNSIGNED_INT, channels, u32}},             \
        {GL_##name##8I##integers, {integer_format, GL_BYTE, channels, s8}},                        \
        {GL_##name##16I##integers, {integer_format, GL_SHORT, channels, s16}}, {                   \
        GL_##name##32I##integers, { integer_format, GL_INT, channels, CU_AD_FORMAT_SIGNED_INT32 }  \
    }
#define FRACTIONS(unsized, bytes, shorts, format, channels)                                        \
    {unsized, {format, GL_UNSIGNED_BYTE, channels, u8}},                                           \
        {bytes, {format, GL_UNSIGNED_BYTE, channels, u8}}, {                                       \
        shorts, { format, GL_UNSIGNED_SHORT, channels, u16 }                                       \
    }
#define COLOURS(name, unsized, format, channels)                                                   \
    FAMILY(name, , , format, format##_INTEGER, channels),                                          \
        FRACTIONS(unsized, GL_##name##8, GL_##name##16, format, channels),                         \
        {GL_##name##8_SNORM, {format, GL_BYTE, channels, s8, false}}, {                            \
        GL_##name##16_SNORM, { format, GL_SHORT, channels, s16, false }                            \
    }
    static const auto* const all = new std::map<GLenum, Format>{
        COLOURS(R, GL_RED, GL_RED, 1),
        COLOURS(RG, GL_RG, GL_RG, 2),
        COLOURS(RGB, GL_RGB, GL_RGBA, 4),
        COLOURS(RGBA, GL_RGBA, GL_RGBA, 4),
        FAMILY(ALPHA, _ARB, _EXT, GL_ALPHA, GL_ALPHA_INTEGER, 1),
        FAMILY(INTENSITY, _ARB, _EXT, GL_RED, GL_RED_INTEGER, 1),
        FAMILY(LUMINANCE, _ARB, _EXT, GL_RED, GL_RED_INTEGER, 1),
        FAMILY(LUMINANCE_ALPHA, _ARB, _EXT, GL_LUMINANCE_ALPHA, GL_LUMINANCE_ALPHA_INTEGER_EXT, 2),
        FRACTIONS(GL_ALPHA, GL_ALPHA8, GL_ALPHA16, GL_ALPHA, 1),
        FRACTIONS(GL_INTENSITY, GL_INTENSITY8, GL_INTENSITY16, GL_RED, 1),
        FRACTIONS(GL_LUMINANCE, GL_LUMINANCE8, GL_LUMINANCE16, GL_RED, 1),
        FRACTIONS(GL_LUMINANCE_ALPHA, GL_LUMINANCE8_ALPHA8, GL_LUMINANCE16_ALPHA16,
                  GL_LUMINANCE_ALPHA, 2),
        {3, {GL_RGBA, GL_UNSIGNED_BYTE, 4, u8}},
        {4, {GL_RGBA, GL_UNSIGNED_BYTE, 4, u8}},
        {GL_SRGB, {GL_RGBA, GL_UNSIGNED_BYTE, 4, u8}},
        {GL_SRGB_ALPHA, {GL_RGBA, GL_UNSIGNED_BYTE, 4, u8}},
        {GL_SRGB8, {GL_RGBA, GL_UNSIGNED_BYTE, 4, u8}},
        {GL_SRGB8_ALPHA8, {GL_RGBA, GL_UNSIGNED_BYTE, 4, u8}},
        {GL_RGB10_A2, {GL_RGBA, GL_UNSIGNED_INT_2_10_10_10_REV, 1, u32, false}},
        {GL_RGB10_A2UI, {GL_RGBA_INTEGER, GL_UNSIGNED_INT_2_10_10_10_REV, 1, u32, false}},
        {GL_R11F_G11F_B10F, {GL_RGB, GL_UNSIGNED_INT_10F_11F_11F_REV, 1, u32, false}},
        {GL_RGB9_E5, {GL_RGB, GL_UNSIGNED_INT_5_9_9_9_REV, 1, u32, false}},
        {GL_RGB565, {GL_RGB, GL_UNSIGNED_SHORT_5_6_5, 1, u16, false}}};
    return *all;
}

bool is_es() {
    return std::strstr(mesa<const char*>("glGetString", GL_VERSION), "OpenGL ES") != nullptr;
}

/// How an image of a known internal format is stored.
Format stored_format(const Image& image, GLenum internal) {
    Format format = formats().at(internal);
    const bool is_luminance = internal == GL_LUMINANCE || internal == GL_LUMINANCE16F_ARB ||
                              internal == GL_LUMINANCE32F_ARB;
    const bool is_unsized = internal >= GL_ALPHA && internal <= GL_LUMINANCE_ALPHA;
    const bool is_legacy_half =
        internal >= GL_ALPHA16F_ARB && internal <= GL_LUMINANCE_ALPHA16F_ARB;
    if (image.target != GL_TEXTURE_2D || !(is_unsized || is_luminance || is_legacy_half) ||
        !is_es())
        return format;
    constexpr GLenum half_float_oes = 0x8D61;
    if (is_luminance) format.format = GL_LUMINANCE;
    format.type = nvidia().upload_types[named(image.name)];
    if (format.type == GL_FLOAT) format.array = CU_AD_FORMAT_FLOAT;
    if (format.type == half_float_oes) format.array = CU_AD_FORMAT_HALF;
    return format;
}

/// Changes state until it is destroyed.
class Changes {
public:
    Changes() = default;
    Changes(const Changes&) = delete;
    ~Changes() {
        for (const auto& undo : undo_) undo();
    }

    /// Calls `function(first, value)`; `query` tells the value before.
    void set(const char* function, GLenum first, GLenum query, GLuint value) {
        const GLuint old = gl_integer(query);
        if (old == value) return;
        const bool binds_texture = std::strcmp(function, "glBindTexture") == 0;
        undo_.emplace_front([=] {
            mesa(function, first,
                 binds_texture && mesa<GLboolean>("glIsTexture", old) == 0 ? 0 : old);
        });
        mesa(function, first, value);
    }

    void bind(const Image& image) {
        if (image.target == GL_RENDERBUFFER)
            return set("glBindRenderbuffer", image.target, GL_RENDERBUFFER_BINDING, image.name);
        const std::map<GLenum, GLenum> queries{{GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D},
                                               {GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D},
                                               {GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE},
                                               {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP},
                                               {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY}};
        undo_.emplace_front(
            [old = gl_integer(GL_ACTIVE_TEXTURE)] { mesa("glActiveTexture", old); });
        mesa("glActiveTexture", GL_TEXTURE0 + 29); // One that no test uses.
        set("glBindTexture", image.target, queries.at(image.target), image.name);
    }

    GLuint make(const char* create, const char* destroy) {
        GLuint name = 0;
        mesa(create, 1, &name);
        undo_.emplace_front([=] { mesa(destroy, 1, &name); });
        return name;
    }

    void plain_pixels() {
        set("glBindBuffer", GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING, 0);
        set("glBindBuffer", GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING, 0);
        const auto store = [this](GLuint value, std::initializer_list<GLenum> names) {
            for (const GLenum name : names) set("glPixelStorei", name, name, value);
        };
        store(1, {GL_PACK_ALIGNMENT, GL_UNPACK_ALIGNMENT});
        store(0, {GL_PACK_ROW_LENGTH, GL_PACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS, GL_UNPACK_ROW_LENGTH,
                  GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_IMAGES,
                  GL_UNPACK_IMAGE_HEIGHT});
        if (is_es()) return;
        store(0, {GL_PACK_SWAP_BYTES, GL_UNPACK_SWAP_BYTES, GL_PACK_SKIP_IMAGES,
                  GL_PACK_IMAGE_HEIGHT});
        if (gl_integer(GL_CONTEXT_PROFILE_MASK) == GL_CONTEXT_CORE_PROFILE_BIT) return;
        float scale = 1;
        mesa("glGetFloatv", GL_RED_SCALE, &scale);
        undo_.emplace_front([scale] { mesa("glPixelTransferf", GL_RED_SCALE, scale); });
        mesa("glPixelTransferf", GL_RED_SCALE, 1.0F);
    }

private:
    Work undo_;
};

/// Of an image that is bound.
GLuint level_parameter(GLenum target, unsigned level, GLenum of_texture, GLenum of_renderbuffer) {
    GLint value = 0;
    if (target == GL_RENDERBUFFER && level == 0)
        mesa("glGetRenderbufferParameteriv", target, of_renderbuffer, &value);
    if (target != GL_RENDERBUFFER)
        mesa("glGetTexLevelParameteriv",
             target == GL_TEXTURE_CUBE_MAP ? GL_TEXTURE_CUBE_MAP_POSITIVE_X : target, level,
             of_texture, &value);
    return static_cast<GLuint>(value);
}

} // namespace

#ifdef _WIN32
int process_id() { return 0; }

void* gl_address(const char* name) {
    const PROC found = GetProcAddress(GetModuleHandleA("opengl32.dll"), name);
    return reinterpret_cast<void*>(found != nullptr ? found : wglGetProcAddress(name));
}
#else
int process_id() { return getpid(); }

void* gl_address(const char* name) {
    if (nvidia().mesa_address != nullptr) return nvidia().mesa_address(name);
    static void* const glx = dlsym(dlopen("libGLX.so.0", RTLD_LAZY), "glXGetProcAddressARB");
    return reinterpret_cast<void* (*)(const char*)>(glx)(name);
}
#endif

bool has_gl_context() { return mesa<const char*>("glGetString", GL_VERSION) != nullptr; }

GLuint gl_integer(GLenum name) {
    GLint value = 0;
    mesa("glGetIntegerv", name, &value);
    return static_cast<GLuint>(value);
}

NvidiaGL& nvidia() {
    static auto* const instance = new NvidiaGL;
    return *instance;
}

Name named(GLuint name) { return {nvidia().share_group(), name}; }

std::uint64_t NvidiaGL::address_of(GLuint buffer, bool renew) {
    static std::uint64_t last = 0;
    std::uint64_t& known = buffer_addresses[named(buffer)];
    if (known == 0 || renew) known = ++last;
    return known;
}

GLuint Image::parameter(GLenum which) const {
    Changes changes;
    changes.bind(*this);
    GLint value = 0;
    if (target != GL_RENDERBUFFER) mesa("glGetTexParameteriv", target, which, &value);
    return static_cast<GLuint>(value);
}

CUDA_ARRAY3D_DESCRIPTOR Image::describe(unsigned level, bool shared) const {
    Changes changes;
    changes.bind(*this);
    CUDA_ARRAY3D_DESCRIPTOR desc{};
    desc.Width = level_parameter(target, level, GL_TEXTURE_WIDTH, GL_RENDERBUFFER_WIDTH);
    desc.Height = level_parameter(target, level, GL_TEXTURE_HEIGHT, GL_RENDERBUFFER_HEIGHT);
    if (target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY)
        desc.Depth = level_parameter(target, level, GL_TEXTURE_DEPTH, 0);
    if (target == GL_TEXTURE_CUBE_MAP) desc.Depth = 6;
    desc.Flags = target == GL_TEXTURE_2D_ARRAY   ? CUDA_ARRAY3D_LAYERED
                 : target == GL_TEXTURE_CUBE_MAP ? CUDA_ARRAY3D_CUBEMAP
                                                 : 0;
    const auto found = formats().find(level_parameter(target, level, GL_TEXTURE_INTERNAL_FORMAT,
                                                      GL_RENDERBUFFER_INTERNAL_FORMAT));
    if (found == formats().end() || !(shared || found->second.registrable) ||
        level_parameter(target, level, GL_TEXTURE_SAMPLES, GL_RENDERBUFFER_SAMPLES) > 0)
        return desc;
    desc.Format = stored_format(*this, found->first).array;
    desc.NumChannels = found->second.channels;
    return desc;
}

void Image::transfer(unsigned level, unsigned char* texels, bool to_gl) const {
    Array shape;
    shape.desc = describe(level, true);
    const auto width = static_cast<GLsizei>(shape.desc.Width),
               height = static_cast<GLsizei>(shape.desc.Height),
               depth = std::max(static_cast<GLsizei>(shape.desc.Depth), 1);
    Changes changes;
    changes.bind(*this);
    changes.plain_pixels();
    const GLenum internal =
        level_parameter(target, level, GL_TEXTURE_INTERNAL_FORMAT, GL_RENDERBUFFER_INTERNAL_FORMAT);
    const Format as = stored_format(*this, internal);
    if (target == GL_RENDERBUFFER) {
        const Image relay{changes.make("glGenTextures", "glDeleteTextures"), GL_TEXTURE_2D};
        changes.bind(relay);
        mesa("glTexImage2D", relay.target, 0, internal, width, height, 0, as.format, as.type,
             texels);
        for (const int filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER})
            mesa("glTexParameteri", relay.target, filter, GL_NEAREST);
        const Image &from = to_gl ? relay : *this, &to = to_gl ? *this : relay;
        mesa("glCopyImageSubData", from.name, from.target, 0, 0, 0, 0, to.name, to.target, 0, 0, 0,
             0, width, height, 1);
        return to_gl ? void() : relay.transfer(0, texels, false);
    }
    const bool deep = target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY;
    for (GLsizei z = 0; z < depth; ++z, texels += shape.slice_bytes()) {
        const GLenum face = target == GL_TEXTURE_CUBE_MAP
                                ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + static_cast<GLenum>(z)
                                : target;
        if (to_gl && deep)
            mesa("glTexSubImage3D", target, level, 0, 0, z, width, height, 1, as.format, as.type,
                 texels);
        else if (to_gl)
            mesa("glTexSubImage2D", face, level, 0, 0, width, height, as.format, as.type, texels);
        else if (!is_es() && (z == 0 || !deep))
            mesa("glGetTexImage", face, level, as.format, as.type, texels);
        if (to_gl || !is_es()) continue;
        Changes reading;
        reading.set("glBindFramebuffer", GL_READ_FRAMEBUFFER, GL_READ_FRAMEBUFFER_BINDING,
                    reading.make("glGenFramebuffers", "glDeleteFramebuffers"));
        if (deep)
            mesa("glFramebufferTextureLayer", GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name,
                 level, z);
        else
            mesa("glFramebufferTexture2D", GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, face, name,
                 level);
        mesa("glReadPixels", 0, 0, width, height, as.format, as.type, texels);
    }
}

bool buffer_size(GLuint buffer, std::size_t& size) {
    if (mesa<GLboolean>("glIsBuffer", buffer) == 0) return false;
    Changes changes;
    changes.set("glBindBuffer", GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER, buffer);
    mesa("glGetBufferParameteri64v", GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &size);
    return true;
}

void transfer_buffer(GLuint buffer, Bytes& bytes, bool to_gl) {
    Changes changes;
    const GLuint relay = changes.make("glGenBuffers", "glDeleteBuffers");
    const GLenum ours = to_gl ? GL_COPY_READ_BUFFER : GL_COPY_WRITE_BUFFER,
                 theirs = to_gl ? GL_COPY_WRITE_BUFFER : GL_COPY_READ_BUFFER;
    changes.set("glBindBuffer", ours, ours, relay);
    changes.set("glBindBuffer", theirs, theirs, buffer);
    mesa("glBufferData", ours, bytes.size(), bytes.data(), GL_STREAM_COPY);
    mesa("glCopyBufferSubData", GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, GLintptr{}, GLintptr{},
         bytes.size());
    if (!to_gl)
        std::memcpy(
            bytes.data(),
            mesa<void*>("glMapBufferRange", ours, GLintptr{}, bytes.size(), GL_MAP_READ_BIT),
            bytes.size());
}

} // namespace test_double
