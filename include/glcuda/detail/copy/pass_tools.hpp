#pragma once

#include <glcuda/detail/copy/move_shader.hpp>
#include <glcuda/detail/core/share_group.hpp>

#include <map>

GLCUDA_BEGIN_DETAIL

/// The programs, samplers and relay textures of the passes in one context, made on demand.
class PassTools final : public GLBound {
public:
    /// Returns the program, or 0 if this GL does not compile it.
    GLCUDA_OUTLINE unsigned program(const CopyGL& api, const FormatInfo& format, unsigned from,
                                    unsigned to, unsigned targets = 1) {
        if (takes_pixel_transfers(from) || takes_pixel_transfers(to)) return 0;
        const Texels texels = format.transferred();
        const auto [entry, added] =
            programs_.try_emplace({from, to, texels.pixel_format, texels.pixel_type,
                                   2 * format.layout + (texels.normalized ? 1U : 0U), targets});
        if (!added) return entry->second.get();
        const std::string definitions = move_shader_definitions(api, format, from, to, targets);
        const char* parts[] = {definitions.c_str(), move_shader};
        GLProgram made{api.create_shader_program(gl::compute_shader, 2, parts),
                       {api.delete_program}};
        if (made && api.program_value(made.get(), gl::link_status) != 0)
            entry->second = std::move(made);
        return entry->second.get();
    }

    /// Reads texels as they are stored. Only one with `mipmaps` reaches past the base level.
    unsigned sampler(const CopyGL& api, bool mipmaps) {
        GLName& sampler = samplers_[mipmaps ? 1 : 0];
        if (sampler) return sampler.get();
        sampler = make_name(api.gen_samplers, api.delete_samplers);
        const auto set = [&](unsigned name, unsigned value) {
            api.sampler_parameter(sampler.get(), name, as_int(value));
        };
        set(gl::texture_min_filter, mipmaps ? gl::nearest_mipmap_nearest : gl::nearest);
        set(gl::texture_mag_filter, gl::nearest);
        set(gl::texture_wrap_s, gl::clamp_to_edge);
        set(gl::texture_wrap_t, gl::clamp_to_edge);
        if (api.has_srgb_decode) set(gl::texture_srgb_decode, gl::skip_decode);
        return sampler.get();
    }

    /// Valid until `trim`.
    GLCUDA_OUTLINE GLObject relay(const CopyGL& api, const FormatInfo& format, const Extent& extent,
                                  const Attempt& attempt) {
        GLName& relay = relays_[{format.sized_name(), extent.width, extent.height}];
        if (!relay) {
            const GLErrorTrap trap{api};
            GLName made = make_relay(api, format, extent, attempt);
            trap.check(attempt, "It refused a scratch texture of this format. Use a sized format.");
            relay = std::move(made);
        }
        return {relay.get(), gl::texture_2d};
    }

    /// Drops the sizes left over from resizing a window.
    void trim() noexcept {
        if (relays_.size() > 6) relays_.clear();
    }

private:
    using Key = std::array<unsigned, 6>;

    std::array<GLName, 2> samplers_;
    std::map<Key, GLProgram> programs_;
    std::map<Key, GLName> relays_;
};

GLCUDA_END_DETAIL
