// The driver's faults, each by the name of its guard. That name is on its row in
// docs/architecture.md and on its test, and `./dev guards` turns each off to see that test fail.
#pragma once

#include <glcuda/detail/base/config.hpp>

GLCUDA_BEGIN_DETAIL

namespace guard {

inline constexpr bool resized_storage = true;
inline constexpr bool reused_name = true;
inline constexpr bool unrelated_context = true;
inline constexpr bool mixed_contexts = true;
inline constexpr bool level_range = true;
inline constexpr bool read_only_type = true;
inline constexpr bool double_map = true;
inline constexpr bool unmap_context = true;
inline constexpr bool deferred_release = true;
inline constexpr bool capturing_stream = true;
inline constexpr bool relaxed_capture = true;
inline constexpr bool context_wait = true;
inline constexpr bool moved_under_export = true;
inline constexpr bool base_level = true;
inline constexpr bool offset_view = true;
inline constexpr bool whole_cube = true;
inline constexpr bool cube_faces = true;
inline constexpr bool mipmapped_layers = true;
inline constexpr bool layers_past_4gib = true;
inline constexpr bool persistent_mapping = true;
inline constexpr bool mapped_by_gl = true;
inline constexpr bool mapped_unregister = true;
inline constexpr bool unordered_upload = true;
inline constexpr bool buffer_on_host = true;
inline constexpr bool system_heap = true;
inline constexpr bool replaced_on_host = true;
inline constexpr bool fixed_on_host = true;
inline constexpr bool buffer_read_back = true;
inline constexpr bool texture_read_back = true;
inline constexpr bool dedicated_import = true;
inline constexpr bool full_mip_chain = true;
inline constexpr bool tiled_layout = true;

} // namespace guard

GLCUDA_END_DETAIL
