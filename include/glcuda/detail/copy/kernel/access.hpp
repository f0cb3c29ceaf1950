// Loads and stores the channels of a thread's texels, each as the bits of one element.
// `Machine` is what differs between host and device: surfaces, halves and a few functions.
#pragma once

#include <glcuda/detail/copy/kernel/bytes.hpp>

// Every branch is taken once for a thread's four texels, so that their loads are in flight
// together.
#ifdef __CUDA_ARCH__
#define GLCUDA_EACH(index, count)                                                                  \
    _Pragma("unroll") for (unsigned index = 0; index < (count); ++index)
#define GLCUDA_LOOP _Pragma("unroll 1")
#define GLCUDA_STEP __device__ __forceinline__
#else
#define GLCUDA_EACH(index, count) for (unsigned index = 0; index < (count); ++index)
#define GLCUDA_LOOP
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

/// Moves each channel up by one. A loop that is not unrolled cannot index registers.
GLCUDA_STEP void shift_channels(Column& column) {
    GLCUDA_EACH_ROW GLCUDA_EACH(c, 3) column.values[row][3 - c] = column.values[row][2 - c];
}

/// Loads a `wide` element as 32 bits, since no image holds more.
template <class Machine> GLCUDA_STEP unsigned narrow(const Job& job, Address address) {
    const ElementType type = job.from.type;
    if (job.mode == Job::integers) {
        Stride value = at<Stride>(address);
        if (type == ElementType::uint64 && value < 0) value = 0x7FFFFFFFFFFFFFFFLL;
        const Stride least = job.signed_values ? -0x80000000LL : 0, most = least + 0xFFFFFFFFLL;
        return static_cast<unsigned>(value < least ? least : value > most ? most : value);
    }
    double value = 0;
    if (type == ElementType::int32) value = at<int>(address);
    else if (type == ElementType::uint32) value = at<unsigned>(address);
    else if (type == ElementType::int64) value = static_cast<double>(at<Stride>(address));
    else if (type == ElementType::uint64) value = static_cast<double>(at<Count>(address));
    else value = at<double>(address);
    return Machine::bits(static_cast<float>((value - job.range.low) * job.range.inverse_width));
}

template <class Machine> GLCUDA_STEP void widen(const Job& job, Address address, unsigned bits) {
    const ElementType type = job.to.type;
    if (job.mode == Job::integers) {
        const bool is_signed = type == ElementType::int64 && job.signed_values;
        at<Stride>(address) = is_signed ? Stride{static_cast<int>(bits)} : Stride{bits};
        return;
    }
    double value = Machine::real(bits);
    const double unit = job.range.source_unit;
    if (unit != 0) value = Machine::round(value * unit) * (job.range.width / unit) + job.range.low;
    else value = value * job.range.width + job.range.low;
    if (type == ElementType::float64) at<double>(address) = value;
    else if (type == ElementType::int32) at<int>(address) = Machine::template saturate<int>(value);
    else if (type == ElementType::uint32)
        at<unsigned>(address) = Machine::template saturate<unsigned>(value);
    else if (type == ElementType::int64)
        at<Stride>(address) = Machine::template saturate<Stride>(value);
    else at<Count>(address) = Machine::template saturate<Count>(value);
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
        if (operand.packing == Operand::rgb10_a2) unpack<10>(column);
        else if (size == 1) unpack<8>(column);
        else if (size == 2) unpack<16>(column);
        return;
    }
    const ChromaPlanes& chroma = operand.chroma;
    const auto load_channel = [&](unsigned c, auto read) {
        const bool is_chroma = c > 0 && chroma.u != 0;
        const Address first = is_chroma ? advance(advance(advance(chroma.u, c - 1, chroma.to_v),
                                                          place.x >> chroma.shift_x, chroma.step_x),
                                                  place.z, chroma.step_z)
                                        : advance(start, c, operand.step_channel);
        const Stride step = is_chroma ? chroma.step_y : operand.step_y;
        const unsigned shift = is_chroma ? chroma.shift_y : 0;
        GLCUDA_EACH_ROW column.values[row][c] = read(advance(first, place.y[row] >> shift, step));
    };
    if (operand.wide) {
        // One copy of the conversion serves every channel, which keeps the kernel quick to compile.
        GLCUDA_LOOP for (unsigned c = 4; c-- > 0;) {
            shift_channels(column);
            if (c >= operand.channels) continue;
            GLCUDA_EACH_ROW column.values[row][0] =
                narrow<Machine>(job, advance(advance(start, c, operand.step_channel), place.y[row],
                                             operand.step_y));
        }
        return;
    }
    with_unit(size, [&](auto unit) {
        GLCUDA_EACH(c, 4) {
            if (c >= operand.channels) break;
            load_channel(c,
                         [](Address address) -> unsigned { return at<decltype(unit)>(address); });
        }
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
        if (operand.packing == Operand::rgb10_a2) pack<10>(column);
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
    const auto address_of = [&](unsigned row, unsigned c) {
        return advance(advance(start, c, operand.step_channel), place.y[row], operand.step_y);
    };
    if (operand.wide) {
        GLCUDA_LOOP for (unsigned c = 4; c-- > 0;) {
            GLCUDA_EACH_ROW if (row < rows && c < operand.channels)
                widen<Machine>(job, address_of(row, c), column.values[row][3]);
            shift_channels(column);
        }
        return;
    }
    with_unit(size, [&](auto unit) {
        GLCUDA_EACH(c, 4) {
            if (c >= operand.channels) break;
            GLCUDA_EACH_ROW if (row < rows) at<decltype(unit)>(address_of(row, c)) =
                static_cast<decltype(unit)>(column.values[row][c]);
        }
    });
}

} // namespace kernel

GLCUDA_END_DETAIL
