// Random sequences of everything that GL and CUDA can do to one buffer. Plain GL and raw calls are
// the controls: glcuda must be right wherever plain GL is. GLCUDA_SEQUENCES=20000 makes a long run.
#include "sequences/player.hpp"

#include <map>

namespace sequences {
namespace {

class Theatre {
public:
    Theatre() = default;
    Theatre(const Theatre&) = delete;
    ~Theatre() {
        stages_.clear();
        test::restore_gl();
    }

    std::string play(const Sequence& sequence, Way way) {
        const Stage& stage = stages_.try_emplace(sequence.profile, sequence.profile).first->second;
        if (eglGetCurrentContext() != stage.context.get()) stage.context.make_current();
        return Player{stage, sequence, way, log_.address}.play();
    }

    bool fails_with_glcuda_alone(const Sequence& sequence) {
        return !play(sequence, Way::glcuda).empty() && play(sequence, Way::plain_gl).empty();
    }

    void check(const Sequence& sequence) {
        if (!fails_with_glcuda_alone(sequence)) return;
        const Sequence least =
            shrink(sequence, [this](const Sequence& s) { return fails_with_glcuda_alone(s); });
        FAIL_CHECK(to_text(least) << "\nglcuda: " << play(least, Way::glcuda)
                                  << "\nraw calls: " << play(least, Way::raw_calls));
    }

private:
    std::map<glcuda::GLProfile, Stage> stages_;
    test::DeviceMemory log_{std::size_t{24} << 23U};
};

using O = Operation;

} // namespace

TEST_SUITE_BEGIN("sequences");

TEST_CASE("random sequences on a buffer are right wherever plain GL is") {
    const unsigned first = test::setting("GLCUDA_SEED", 1),
                   count = test::setting("GLCUDA_SEQUENCES", 150);
    Theatre theatre;
    unsigned controls = 0, right_controls = 0;
    for (const bool finishes_between_writes : {false, true})
        for (unsigned seed = first; seed < first + count; ++seed) {
            CAPTURE(seed);
            const Sequence sequence = random_sequence(seed, finishes_between_writes);
            theatre.check(sequence);
            if (seed % 10 != first % 10) continue;
            ++controls;
            right_controls += theatre.play(sequence, Way::plain_gl).empty() ? 1 : 0;
        }
    CHECK(10 * right_controls >= 9 * controls); // Otherwise the control would excuse everything.
}

TEST_CASE("the player sees a write that raw calls lose, and shrinking finds its cause") {
    Theatre theatre;
    // The first half goes wrong on the real driver, and the second on the test double.
    const Sequence noisy{1 << 21,
                         GL_DYNAMIC_DRAW,
                         {{O::flush},
                          {O::pointer_write},
                          {O::draw},
                          {O::flush},
                          {O::cuda_write},
                          {O::read_back},
                          {O::cuda_write},
                          {O::cuda_read},
                          {O::flush},
                          {O::slow_cuda_turn},
                          {O::flush},
                          {O::upload},
                          {O::cuda_read}}};
    const auto fails = [&](const Sequence& s) { return !theatre.play(s, Way::raw_calls).empty(); };
    REQUIRE(fails(noisy));
    CHECK(shrink(noisy, fails).steps.size() <= 6);
    CHECK(theatre.play(noisy, Way::glcuda) == "");
}

TEST_CASE("glcuda's own commands neither crash transform feedback nor lose a write") {
    const auto core = glcuda::GLProfile::core;
    const Sequence known[] = {
        {256,
         GL_STREAM_COPY,
         {{O::feedback},
          {O::pointer_write},
          {O::cuda_write},
          {O::copy_in},
          {O::cuda_write, Part::last_word},
          {O::shader_flip},
          {O::feedback, Part::first_word}}},
        {65536,
         GL_DYNAMIC_DRAW,
         {{O::make_resource},
          {O::orphan},
          {O::pointer_write},
          {O::cuda_write},
          {O::read_back},
          {O::cuda_write}},
         core,
         false,
         true},
        {4,
         GL_STREAM_READ,
         {{O::cuda_write}, {O::pointer_read}, {O::clear}, {O::upload}, {O::cuda_read}}},
        {65536,
         GL_DYNAMIC_READ,
         {{O::cuda_write},
          {O::pointer_write},
          {O::refill},
          {O::finish},
          {O::shader_flip},
          {O::pointer_read}}},
        {65536,
         GL_DYNAMIC_READ,
         {{O::cuda_read}, {O::orphan}, {O::shader_write}, {O::pointer_read}},
         glcuda::GLProfile::es,
         false},
        {65536,
         GL_STREAM_READ,
         {{O::cuda_write}, {O::resize, Part::middle}, {O::shader_write}, {O::read_back}},
         core,
         false,
         true},
        {64,
         0,
         {{O::pointer_write}, {O::cuda_read}},
         glcuda::GLProfile::es,
         false,
         false,
         GL_MAP_WRITE_BIT},
        {1, GL_STATIC_DRAW, {{O::copy_in}, {O::cuda_write}, {O::pointer_write}, {O::upload}}},
        {16,
         0,
         {{O::make_resource}, {O::pointer_write}, {O::shader_write}, {O::upload}},
         core,
         false,
         false,
         GL_MAP_WRITE_BIT | GL_DYNAMIC_STORAGE_BIT},
        {256, GL_STATIC_READ, {{O::cuda_write}, {O::copy_in}, {O::upload}}},
        {64, GL_STATIC_DRAW, {{O::make_resource}, {O::resize}, {O::cuda_write}}}};
    Theatre theatre;
    for (const Sequence& sequence : known)
        CHECK_MESSAGE(theatre.play(sequence, Way::glcuda) == "", to_text(sequence));
}

TEST_CASE("[system_heap] a write by pointer between mappings loses nothing, in any context") {
    Theatre theatre;
    for (const bool during_feedback : {false, true})
        for (const GLenum usage : test::Words{GL_STATIC_DRAW, GL_DYNAMIC_DRAW, GL_STREAM_COPY})
            for (const O by_host : {O::read_back, O::upload}) {
                Sequence sequence{65536,
                                  usage,
                                  {{O::cuda_write},
                                   {O::switch_context},
                                   {O::pointer_write},
                                   {O::copy_out},
                                   {O::cuda_write},
                                   {O::switch_context},
                                   {by_host},
                                   {O::cuda_write}}};
                sequence.maps_during_feedback = during_feedback;
                CHECK_MESSAGE(theatre.play(sequence, Way::glcuda) == "", to_text(sequence));
            }
}

TEST_CASE(
    "storage that replaces a registered buffer's can be used in any way, wherever GL puts it") {
    using Steps = std::vector<Step>;
    const Steps by_host[] = {{{O::read_back}},
                             {{O::pointer_read}},
                             {{O::pointer_write}},
                             {{O::switch_context}, {O::pointer_write}, {O::copy_out}}};
    const Steps by_cuda[] = {{},
                             {{O::cuda_write}},
                             {{O::cuda_write}, {O::read_back}},
                             {{O::cuda_write}, {O::read_back}, {O::cuda_write}, {O::cuda_read}}};
    Theatre theatre;
    const auto check = [&](Sequence sequence, const Steps& first, const Steps& second, O write) {
        for (const Steps& more : {first, second, Steps{{write}, {O::read_back}}})
            sequence.steps.insert(sequence.steps.end(), more.begin(), more.end());
        CHECK_MESSAGE(theatre.play(sequence, Way::glcuda) == "", to_text(sequence));
    };
    for (const GLenum usage : test::Words{GL_STREAM_DRAW, GL_DYNAMIC_COPY, GL_STREAM_READ})
        for (const std::size_t size : {std::size_t{8}, std::size_t{1} << 22U})
            for (const Steps& first : by_host)
                for (const Steps& second : by_cuda)
                    for (const O write : {O::shader_write, O::feedback})
                        check({size, usage, {{O::cuda_write}, {O::draw}, {O::orphan}}}, first,
                              second, write);
}

TEST_CASE("mapping inside a display list leaves nothing in the list") {
    const test::Buffer buffer{16};
    const GLuint list = glGenLists(1);
    glEnable(GL_DEBUG_OUTPUT);
    glNewList(list, GL_COMPILE);
    for (const auto fallback : test::transports())
        if (const auto mapping = glcuda::RegisteredBuffer<>{buffer, fallback}.map(test::stream()))
            test::fill(mapping.view(), 5, test::stream());
    glEndList();
    glDisable(GL_DEBUG_OUTPUT);
    glCallList(list);
    CHECK(glIsEnabled(GL_DEBUG_OUTPUT) == GL_FALSE);
    CHECK(test::read_buffer(buffer) == test::filled(16, 5));
    glDeleteLists(list, 1);
}

TEST_SUITE_END();

} // namespace sequences
