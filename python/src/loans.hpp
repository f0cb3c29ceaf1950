#pragma once

#include "binding.hpp"

namespace binding {

/// The memory that one turn has lent to frameworks. Their arrays must not go on using it once the
/// turn has ended, and glcuda._loans sees to that. Every member needs the GIL.
class Loans {
public:
    Loans() = default;
    Loans(const Loans&) = delete;
    Loans& operator=(const Loans&) = delete;
    ~Loans() { forget(); }

    /// Returns the owner to give to a DLPack tensor, by which this knows when that has been freed.
    /// Once its array has been ended, the tensor holds only `link`.
    std::shared_ptr<void> add(const core::Exported& lent, std::shared_ptr<void> link);

    /// Nothing tells when a consumer of the CUDA array interface has finished.
    void add_for_good(const core::Exported& lent);

    /// Says which PyTorch storage has the latest loan, so that it need not be looked for.
    void note_storage(nb::object storage);

    [[nodiscard]] bool is_empty() const noexcept { return loans_.empty() && storages_.empty(); }

    /// The address and the size of each loan that an array may still have.
    using Ranges = std::vector<std::pair<CUdeviceptr, std::size_t>>;
    [[nodiscard]] Ranges ranges() const;

    /// The same for every turn that is open.
    static Ranges all_ranges();

    /// Takes the memory from the arrays that have it.
    void end(const Ranges& kept, bool may_be_of_jax);

private:
    /// What a DLPack tensor owns.
    struct Hold {
        std::shared_ptr<void> memory, link;
    };

    struct Loan {
        CUdeviceptr address;
        std::size_t bytes;
        std::weak_ptr<Hold> tensor;
        bool is_for_good;
    };

    void remember(const Loan& loan);
    void forget() noexcept;

    std::vector<Loan> loans_;
    std::vector<nb::object> storages_;
    bool is_listed_ = false;
};

} // namespace binding
