#include "loans.hpp"

#include "view.hpp"

#include <algorithm>

namespace binding {
namespace {

/// Those of the turns that are open.
std::vector<const Loans*>& listed() {
    static auto* const all = new std::vector<const Loans*>;
    return *all;
}

} // namespace

std::shared_ptr<void> Loans::add(const core::Exported& lent, std::shared_ptr<void> link) {
    auto owner = std::make_shared<Hold>(Hold{lent.owner, std::move(link)});
    remember({lent.address, bytes_of(lent.layout), owner, false});
    return owner;
}

void Loans::add_for_good(const core::Exported& lent) {
    const Loan loan{lent.address, bytes_of(lent.layout), {}, true};
    const auto is_same = [&](const Loan& other) {
        return other.is_for_good && other.address == loan.address && other.bytes == loan.bytes;
    };
    if (std::none_of(loans_.begin(), loans_.end(), is_same)) remember(loan);
}

void Loans::remember(const Loan& loan) {
    // A turn that stays open may lend its memory again and again.
    if (loans_.size() == loans_.capacity())
        loans_.erase(std::remove_if(
                         loans_.begin(), loans_.end(),
                         [](const Loan& old) { return !old.is_for_good && old.tensor.expired(); }),
                     loans_.end());
    loans_.push_back(loan);
    if (!std::exchange(is_listed_, true)) listed().push_back(this);
}

void Loans::note_storage(nb::object storage) {
    if (loans_.empty() || loans_.back().is_for_good) return;
    if (const auto hold = loans_.back().tensor.lock()) hold->memory.reset(); // `end` will end it.
    loans_.pop_back();
    storages_.push_back(std::move(storage));
}

void Loans::forget() noexcept {
    if (std::exchange(is_listed_, false))
        listed().erase(std::find(listed().begin(), listed().end(), this));
    loans_.clear();
}

Loans::Ranges Loans::ranges() const {
    Ranges found;
    for (const Loan& loan : loans_)
        if (loan.is_for_good || !loan.tensor.expired())
            found.emplace_back(loan.address, loan.bytes);
    return found;
}

Loans::Ranges Loans::all_ranges() {
    Ranges all;
    for (const Loans* loans : listed())
        for (const auto& range : loans->ranges()) all.push_back(range);
    return all;
}

void Loans::end(const Ranges& kept, bool may_be_of_jax) {
    const std::vector<Loan> loans = kept.empty() ? std::vector<Loan>{} : loans_;
    forget();
    const std::vector<nb::object> storages = std::exchange(storages_, {});
    if (kept.empty() && storages.empty()) return;
    const nb::set ended{call(hooks.end_loans, storages, kept, may_be_of_jax)};
    for (const Loan& loan : loans)
        if (const auto hold = loan.tensor.lock(); hold && ended.contains(loan.address))
            hold->memory.reset();
}

void bind_loans(nb::module_& module) {
    module.def("loaned_ranges", Loans::all_ranges);
    module.def("note_storage", [](nb::handle lender, nb::object storage) {
        if (View* view = nullptr; nb::try_cast(lender, view) && !view->lasts)
            view->turn->loans.note_storage(std::move(storage));
    });
}

} // namespace binding
