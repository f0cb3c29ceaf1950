#pragma once

#include <glcuda/detail/common/shared_objects.hpp>
#include <glcuda/detail/shared/exit_hazard.hpp>
#include <glcuda/detail/shared/exportable.hpp>

GLCUDA_BEGIN_DETAIL

/// An allocation as a GL memory object. All the buffers and textures in one allocation share it.
class Import {
public:
    static std::shared_ptr<Import> of(ShareGroup& group, Exportable& memory,
                                      const Attempt& attempt) {
        return SharedObjects::get<Import>(
            {SharedObjects::gl_import, key_of(&group), memory.physical.get()},
            [&] { return std::make_shared<Import>(group, memory, attempt); });
    }

    Import(ShareGroup& group, Exportable& memory, const Attempt& attempt)
        : physical_{std::move(memory.physical)} {
        const SharedGL& api = group.gl<SharedGL>();
        const GLErrorTrap trap{api};
        name_ =
            own(group,
                new MemoryObject{make_name(api.create_memory_objects, api.delete_memory_objects)});
        // Without this flag, GL maps the memory in small pages, and at some addresses sees none of
        // it.
        const int dedicated = works_around(Fault::dedicated_import) ? 1 : 0;
        api.memory_object_parameter(name(), gl::dedicated_memory_object, &dedicated);
        ExportedHandle exported{physical_, attempt};
#ifdef _WIN32
        api.import_memory_win32(name(), memory.size, gl::handle_type_opaque_win32, exported.value);
#else
        api.import_memory_fd(name(), memory.size, gl::handle_type_opaque_fd, exported.value);
#endif
        trap.check(attempt, "It refused to import the allocation. Use smaller ones.");
        exported.mark_imported();
    }

    [[nodiscard]] unsigned name() const noexcept { return name_->name.get(); }

    /// The caller checks for GL errors.
    [[nodiscard]] GLName make_buffer(const SharedGL& api, std::size_t offset,
                                     std::size_t bytes) const {
        GLName buffer = make_name(api.gen_buffers, api.delete_buffers);
        GLScope scope{api};
        scope.bind_buffer(gl::copy_write_buffer, buffer.get());
        api.buffer_storage_mem(gl::copy_write_buffer, as_size(bytes), name(), offset);
        return buffer;
    }

private:
    struct MemoryObject final : GLBound {
        explicit MemoryObject(GLName owned) : name{std::move(owned)} {}
        GLName name;
        ExitHazard hazard;
    };

    Physical physical_; ///< Also keeps its value, which is this object's key, from being reused.
    std::shared_ptr<MemoryObject> name_;
};

GLCUDA_END_DETAIL
