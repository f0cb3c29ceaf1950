// A Dear ImGui panel that can be resized. A kernel paints its picture, and GL blends a point cloud
// over that, which Thrust has sorted from far to near. With --check it tests itself, and quits.
#include "common/drawing.hpp"
#include "common/run.hpp"

#include <glcuda/mapping.hpp>

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <backends/imgui_impl_glfw.h>
#include <backends/imgui_impl_opengl3.h>
#include <glm/glm.hpp>
#include <imgui.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <algorithm>

namespace {

constexpr unsigned point_count = 4096;

/// Dusk: more red towards the right, and more blue towards the top.
__global__ void paint(cudaSurfaceObject_t picture, glcuda::Extent size) {
    const unsigned x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    if (x >= size.width || y >= size.height) return;
    const unsigned red = 128 * x / size.width, blue = 128 * y / size.height;
    surf2Dwrite(make_uchar4(red, 32, blue, 255), picture, 4 * x, y);
}

/// A spiral round a ball that turns.
__global__ void place(glcuda::MappedSpan<glm::vec4> points, float time) {
    const unsigned i = blockIdx.x * 256 + threadIdx.x;
    const float height = 2 * (i + 0.5F) / point_count - 1, angle = 2.39996F * i + time;
    const float radius = sqrtf(1 - height * height);
    points[i] = {0.8F * glm::vec3{radius * cosf(angle), height, radius * sinf(angle)}, 1};
}

struct Farther {
    __device__ bool operator()(const glm::vec4& a, const glm::vec4& b) const { return a.z > b.z; }
};

class Scene {
public:
    /// Returns a texture of that size, with its top row last.
    GLuint draw(glcuda::Extent size, float time) {
        if (size != size_) {
            picture_.allow_resize();
            glBindTexture(GL_TEXTURE_2D, texture_);
            example::size_texture(GL_RGBA8, size.width, size.height);
            size_ = size;
        }
        // One mapping holds all of the frame's CUDA work.
        if (const auto mapping = glcuda::map(nullptr, picture_, cloud_)) {
            const auto [picture, points] = mapping.views();
            const dim3 blocks{(size.width + 15) / 16, (size.height + 15) / 16};
            paint<<<blocks, dim3{16, 16}>>>(picture.surface(), size);
            place<<<point_count / 256, 256>>>(points, time);
            thrust::sort(thrust::device, points.begin(), points.end(), Farther{});
        }
        example::draw_over(texture_, size.width, size.height);
        glUseProgram(program_);
        example::use_vertices(buffer_);
        glEnable(GL_BLEND);
        glBlendFuncSeparate(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA, GL_ZERO, GL_ONE);
        glPointSize(6);
        glDrawArrays(GL_POINTS, 0, point_count);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        return texture_;
    }

private:
    glcuda::Extent size_{1, 1};
    GLuint texture_ = example::make_texture(GL_RGBA8, 1, 1);
    GLuint buffer_ = example::make_buffer(point_count * sizeof(glm::vec4));
    GLuint program_ =
        example::use_program("layout(location = 0) in vec4 p; out float near;"
                             "void main() { gl_Position = p; near = 0.5 - 0.6 * p.z; }",
                             "in float near; out vec4 colour; void main() { colour = vec4(near, "
                             "near * near, 0.3, 0.7); }");
    glcuda::RegisteredImage<uchar4> picture_{texture_, GL_TEXTURE_2D};
    glcuda::RegisteredBuffer<glm::vec4> cloud_{buffer_};
};

/// For --check: whether the points are sorted, and the window has the picture's top right texel.
bool looks_right(GLFWwindow* window, ImVec2 corner) {
    std::vector<glm::vec4> points(point_count);
    glGetBufferSubData(GL_ARRAY_BUFFER, 0, point_count * sizeof(glm::vec4), points.data());
    int height = 0;
    uchar4 pixel{};
    glfwGetFramebufferSize(window, nullptr, &height);
    glReadPixels(static_cast<int>(corner.x) - 1, height - 1 - static_cast<int>(corner.y), 1, 1,
                 GL_RGBA, GL_UNSIGNED_BYTE, &pixel);
    return pixel.x == 127 && pixel.y == 32 && pixel.z == 127 && points.front().z > 0.7F &&
           std::is_sorted(points.begin(), points.end(), [](auto a, auto b) { return a.z > b.z; });
}

bool show(GLFWwindow* window, bool check) {
    const glcuda::Context cuda;
    Scene scene;
    for (int frame = 0; glfwWindowShouldClose(window) == 0; ++frame) {
        glfwPollEvents();
        ImGui_ImplOpenGL3_NewFrame();
        ImGui_ImplGlfw_NewFrame();
        ImGui::NewFrame();
        const auto growth = static_cast<float>(check ? 13 * frame : 200);
        ImGui::SetNextWindowSize({300 + growth, 300 + growth},
                                 check ? ImGuiCond_Always : ImGuiCond_Once);
        if (ImGui::Begin("CUDA")) {
            const ImVec2 room = ImGui::GetContentRegionAvail();
            const GLuint texture = scene.draw({static_cast<unsigned>(std::max(room.x, 1.0F)),
                                               static_cast<unsigned>(std::max(room.y, 1.0F))},
                                              static_cast<float>(ImGui::GetTime()));
            ImGui::Image(ImTextureID(std::uintptr_t{texture}), room, {0, 1}, {1, 0});
        }
        const ImVec2 corner{ImGui::GetItemRectMax().x, ImGui::GetItemRectMin().y};
        ImGui::End();
        ImGui::Render();
        glClear(GL_COLOR_BUFFER_BIT);
        ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
        if (check && frame > 1 && !looks_right(window, corner)) return false;
        if (check && frame == 20) break;
        glfwSwapBuffers(window);
    }
    return true;
}

} // namespace

int main(int argc, char** argv) {
    const int status = example::run_on_gpu([&] {
        GLFWwindow* window = glfwInit() != GLFW_FALSE
                                 ? glfwCreateWindow(900, 700, "glcuda", nullptr, nullptr)
                                 : nullptr;
        if (window == nullptr) throw std::runtime_error{"There is no display for a window."};
        glfwMakeContextCurrent(window);
        gladLoadGL(glfwGetProcAddress);
        ImGui::CreateContext();
        ImGui::GetIO().IniFilename = nullptr;
        ImGui_ImplGlfw_InitForOpenGL(window, true);
        ImGui_ImplOpenGL3_Init();
        return show(window, argc > 1 && argv[1] == std::string{"--check"});
    });
    glfwTerminate();
    return status;
}
