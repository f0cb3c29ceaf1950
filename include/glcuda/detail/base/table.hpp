#pragma once

#include <glcuda/detail/base/process.hpp>

#include <cstddef>
#include <cstdint>

GLCUDA_BEGIN_DETAIL

struct Key {
    std::uint64_t a = 0, b = 0, c = 0, d = 0;
};

inline std::uint64_t key_of(const void* pointer) noexcept {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

/// A map whose values never move: a binary tree that branches on the bits of each key's hash.
/// It is here because every std::map adds a twentieth to the time that mapping.hpp takes to
/// include.
template <class Value> class Table : Immovable {
public:
    ~Table() { clear(); }

    /// Adds a default value if there is none.
    Value& operator[](const Key& key) {
        Node*& node = place_of(key);
        if (node == nullptr) link(node, new Node{key});
        return node->value;
    }

    [[nodiscard]] std::size_t size() const noexcept { return size_; }

    template <class Use> void for_each(Use use) {
        for (Node* node = newest_; node != nullptr; node = node->older) use(node->key, node->value);
    }

    void keep_if(bool (*keep)(const Value&)) noexcept {
        Node* node = newest_;
        newest_ = root_ = nullptr;
        size_ = 0;
        for (Node* next = nullptr; node != nullptr; node = next) {
            next = node->older;
            if (keep != nullptr && keep(node->value)) link(place_of(node->key), node);
            else delete node;
        }
    }

    void clear() noexcept { keep_if(nullptr); }

private:
    struct Node {
        Key key;
        Value value{};
        Node *older = nullptr, *below[2] = {};
    };

    Node*& place_of(const Key& key) noexcept {
        constexpr std::uint64_t odd = 0x9E3779B97F4A7C15;
        Node** place = &root_;
        for (std::uint64_t hash = (((key.a * odd + key.b) * odd + key.c) * odd + key.d) * odd;
             *place != nullptr; hash <<= 1U) {
            const Key& found = (*place)->key;
            if (found.a == key.a && found.b == key.b && found.c == key.c && found.d == key.d) break;
            place = &(*place)->below[hash >> 63U];
        }
        return *place;
    }

    void link(Node*& place, Node* node) noexcept {
        node->older = newest_;
        node->below[0] = node->below[1] = nullptr;
        place = newest_ = node;
        ++size_;
    }

    Node *root_ = nullptr, *newest_ = nullptr;
    std::size_t size_ = 0;
};

GLCUDA_END_DETAIL
