#pragma once

#include <glcuda/detail/common/driver.hpp>

#include <list>
#include <map>
#include <mutex>

GLCUDA_BEGIN_DETAIL

/// Puts host data, such as jobs or colours, in device memory without waiting. It is valid for what
/// is launched in the stream while this lives. The context must be current for all that time.
///
/// The memory is used again once the stream has passed it. For each power of two, a context keeps
/// as many tables as it has had in flight at once, and one for each distinct table that a graph has
/// captured.
class UploadedTable : Immovable {
public:
    GLCUDA_OUTLINE UploadedTable(const CudaContext& context, const void* data, std::size_t bytes,
                                 CUstream stream, const Attempt& attempt)
        : stream_{stream} {
        const bool captured = is_capturing(stream);
        const std::lock_guard lock{shelves().mutex};
        std::list<Table>& tables = shelves().by_context[context.id()];
        for (Table& table : tables)
            if (captured && table.captured && table.capacity >= bytes &&
                std::memcmp(table.host, data, bytes) == 0)
                table_ = &table;
        if (table_ == nullptr) {
            table_ = &idle_table(tables, bytes, attempt);
            std::memcpy(table_->host, data, bytes);
        }
        common_driver().copy_to_device.checked(attempt, table_->device, table_->host, bytes,
                                               stream);
        table_->captured = captured;
        table_->taken = true;
    }

    GLCUDA_OUTLINE ~UploadedTable() {
        report_failure_of([this] {
            const std::lock_guard lock{shelves().mutex};
            if (!table_->captured)
                table_->taken = !driver().event_record.reported(table_->passed, stream_);
        });
    }

    [[nodiscard]] CUdeviceptr address() const noexcept { return table_->device; }

private:
    /// The tables do not keep their context alive. The context frees them when it ends.
    struct Table {
        std::size_t capacity = 0;
        void* host = nullptr;
        CUdeviceptr device = 0;
        CUevent passed = nullptr;
        bool taken = false, captured = false;
    };

    struct Shelves {
        std::mutex mutex;
        std::map<unsigned long long, std::list<Table>> by_context;
    };

    GLCUDA_PROCESS_WIDE static Shelves& shelves() {
        static auto* const all = new Shelves;
        return *all;
    }

    /// A table that is too small is kept, because freeing it would wait for every stream.
    static Table& idle_table(std::list<Table>& tables, std::size_t bytes, const Attempt& attempt) {
        const CommonDriver& cu = common_driver();
        for (Table& table : tables)
            if (!table.taken && table.capacity >= bytes && has_passed(table.passed, attempt))
                return table;
        // What a failure leaves half made is finished next time.
        if (tables.empty() || tables.back().capacity != 0) tables.emplace_back();
        Table& table = tables.back();
        std::size_t capacity = 4096;
        while (capacity < bytes) capacity *= 2;
        if (table.passed == nullptr)
            cu.event_create.checked(attempt, &table.passed, CU_EVENT_DISABLE_TIMING);
        if (table.device != 0) cu.mem_free.checked(attempt, std::exchange(table.device, 0));
        cu.mem_alloc.checked(attempt, &table.device, capacity);
        cu.host_alloc.checked(attempt, &table.host, capacity, 0);
        table.capacity = capacity;
        return table;
    }

    CUstream stream_;
    Table* table_ = nullptr;
};

GLCUDA_END_DETAIL
