// Loads and stores the channels of a thread's texels, each as the bits of one element.
// `Machine` is what differs between host and device: surfaces, halves and a few functions.
#pragma once

#include <glcuda/detail/cuda/kernel/bytes.hpp>

// Every choice is made once for a thread's four texels, so that their loads are in flight together.
#ifdef __CUDA_ARCH__
#define GLCUDA_EACH(index, count)                                                                  \
    _Pragma("unroll") for (unsigned index = 0; index < (count); ++index)
#define GLCUDA_STEP __device__ __forceinline__
#else
#define GLCUDA_EACH(index, count) for (unsigned index = 0; index < (count); ++index)
#define GLCUDA_STEP inline
#endif
#define GLCUDA_EACH_ROW GLCUDA_EACH(row, rows_per_thread)

GLCUDA_BEGIN_DETAIL

namespace kernel {

struct Column {
    unsigned values[rows_per_thread][4];
};

/// Where a thread's texels are, within one operand's region.
struct Place {
    unsigned x, y[rows_per_thread], z;
};

struct alignas(8) Eight {
    unsigned words[2];
};

/// From the region to the whole image.
GLCUDA_STEP Place locate(const Operand& operand, Place place) {
    unsigned up = operand.y;
    if (operand.columns != 0) {
        const unsigned tile_row = place.z / operand.columns;
        place.x += (place.z - tile_row * operand.columns) * operand.width;
        up += tile_row * operand.height;
        place.z = 0;
    }
    place.x += operand.x;
    place.z += operand.z;
    GLCUDA_EACH_ROW place.y[row] += up;
    return place;
}

GLCUDA_STEP Address advance(Address address, unsigned count, Stride step) {
    return address + count * static_cast<Count>(step);
}

GLCUDA_STEP Address column_address(const Operand& operand, const Place& place) {
    return advance(advance(operand.address, place.x, operand.step_x), place.z, operand.step_z);
}

/// Calls `use` with a value of the unsigned type of that size.
template <class Use> GLCUDA_STEP void with_unit(unsigned size, Use use) {
    if (size == 1) use(static_cast<unsigned char>(0));
    else if (size == 2) use(static_cast<unsigned short>(0));
    else use(0U);
}

template <class Use> GLCUDA_STEP void with_texel(unsigned size, Use use) {
    if (size == 16) use(Sixteen{});
    else if (size == 8) use(Eight{});
    else with_unit(size, use);
}

template <class Texel> GLCUDA_STEP void to_words(const Texel& texel, unsigned (&words)[4]) {
    if constexpr (sizeof texel <= 4) words[0] = texel;
    else GLCUDA_EACH(i, sizeof texel / 4) words[i] = texel.words[i];
}

template <class Texel> GLCUDA_STEP Texel from_words(const unsigned (&words)[4]) {
    Texel texel{};
    if constexpr (sizeof texel <= 4) texel = static_cast<Texel>(words[0]);
    else GLCUDA_EACH(i, sizeof texel / 4) texel.words[i] = words[i];
    return texel;
}

template <unsigned Bits> GLCUDA_STEP void unpack(Column& column) {
    GLCUDA_EACH_ROW {
        const unsigned words[2] = {column.values[row][0], column.values[row][1]};
        GLCUDA_EACH(c, 4)
        column.values[row][c] = words[c * Bits / 32] >> (c * Bits % 32) & ((1U << Bits) - 1);
    }
}

template <unsigned Bits> GLCUDA_STEP void pack(Column& column) {
    GLCUDA_EACH_ROW {
        unsigned words[2] = {};
        GLCUDA_EACH(c, 4)
        words[c * Bits / 32] |= (column.values[row][c] & ((1U << Bits) - 1)) << (c * Bits % 32);
        GLCUDA_EACH(i, 2) column.values[row][i] = words[i];
    }
}

/// An element of 8 bytes becomes 4 at once, since no image holds more.
template <class Machine> GLCUDA_STEP unsigned narrow(const Job& job, Address address) {
    if (job.from.type == ElementType::float64)
        return Machine::bits(static_cast<float>(at<double>(address)));
    Stride value = at<Stride>(address);
    if (job.from.type == ElementType::uint64 && value < 0) value = 0x7FFFFFFFFFFFFFFFLL;
    if (job.mode == Job::reals) return Machine::bits(static_cast<float>(value));
    const Stride least = job.signed_values ? -0x80000000LL : 0, most = least + 0xFFFFFFFFLL;
    return static_cast<unsigned>(value < least ? least : value > most ? most : value);
}

template <class Machine> GLCUDA_STEP void widen(const Job& job, Address address, unsigned value) {
    const bool is_signed =
        job.to.type == ElementType::int64 && (job.mode == Job::reals || job.signed_values);
    if (job.to.type == ElementType::float64)
        at<double>(address) = static_cast<double>(Machine::real(value));
    else at<Stride>(address) = is_signed ? Stride{static_cast<int>(value)} : Stride{value};
}

template <class Machine>
GLCUDA_STEP void load(const Job& job, const Place& inside, Column& column) {
    const Operand& operand = job.from;
    const Place place = locate(operand, inside);
    const Address start = column_address(operand, place);
    const unsigned size = info_of(operand.type).size;
    if (operand.kind != Operand::channels_apart) {
        with_texel(operand.texel_size, [&](auto texel) {
            using Texel = decltype(texel);
            if (operand.kind == Operand::whole_texels)
                GLCUDA_EACH_ROW to_words(at<Texel>(advance(start, place.y[row], operand.step_y)),
                                         column.values[row]);
            else Machine::template load_texels<Texel>(operand, place, column);
        });
        if (operand.ten_bit) unpack<10>(column);
        else if (size == 1) unpack<8>(column);
        else if (size == 2) unpack<16>(column);
        return;
    }
    const auto load_channels = [&](auto read) {
        GLCUDA_EACH(c, 4) {
            if (c >= operand.channels) break;
            const bool is_chroma = c > 0 && operand.chroma != 0;
            const Address first =
                is_chroma ? advance(advance(operand.chroma, (place.x & ~1U) + c - 1, size), place.z,
                                    operand.chroma_step_z)
                          : advance(start, c, operand.step_channel);
            const Stride step = is_chroma ? operand.chroma_step_y : operand.step_y;
            const unsigned halving = is_chroma ? 1 : 0;
            GLCUDA_EACH_ROW column.values[row][c] =
                read(advance(first, place.y[row] >> halving, step));
        }
    };
    if (size == 8) load_channels([&](Address address) { return narrow<Machine>(job, address); });
    else
        with_unit(size, [&](auto unit) {
            load_channels([](Address address) -> unsigned { return at<decltype(unit)>(address); });
        });
}

/// Only the first `rows` are in the region.
template <class Machine>
GLCUDA_STEP void store(const Job& job, const Place& inside, unsigned rows, Column& column) {
    const Operand& operand = job.to;
    const Place place = locate(operand, inside);
    const Address start = column_address(operand, place);
    const unsigned size = info_of(operand.type).size;
    if (operand.kind != Operand::channels_apart) {
        if (operand.ten_bit) pack<10>(column);
        else if (size == 1) pack<8>(column);
        else if (size == 2) pack<16>(column);
        return with_texel(operand.texel_size, [&](auto texel) {
            using Texel = decltype(texel);
            if (operand.kind != Operand::whole_texels)
                return Machine::template store_texels<Texel>(operand, place, rows, column);
            GLCUDA_EACH_ROW if (row < rows)
                at<Texel>(advance(start, place.y[row], operand.step_y)) =
                    from_words<Texel>(column.values[row]);
        });
    }
    const auto store_channels = [&](auto write) {
        GLCUDA_EACH(c, 4) {
            if (c >= operand.channels) break;
            GLCUDA_EACH_ROW if (row < rows) write(
                advance(advance(start, c, operand.step_channel), place.y[row], operand.step_y),
                column.values[row][c]);
        }
    };
    if (size == 8)
        store_channels(
            [&](Address address, unsigned value) { widen<Machine>(job, address, value); });
    else
        with_unit(size, [&](auto unit) {
            store_channels([](Address address, unsigned value) {
                at<decltype(unit)>(address) = static_cast<decltype(unit)>(value);
            });
        });
}

} // namespace kernel

GLCUDA_END_DETAIL
