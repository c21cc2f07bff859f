// Counts a plain gem5 instruction trace by op class with libprotobuf. Like gem5's own reader, it
// makes a CodedInputStream for each record, since one stream stops at 2 GiB.
#include <array>
#include <cstdint>
#include <fstream>
#include <iostream>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>

#include "gem5_inst.pb.h"

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::IstreamInputStream;

static bool skip_header(IstreamInputStream &bytes) {
    CodedInputStream coded(&bytes);
    uint32_t size;
    return coded.Skip(4) && coded.ReadVarint32(&size) && coded.Skip(size);
}

static bool read_record(IstreamInputStream &bytes, Instruction &record) {
    CodedInputStream coded(&bytes);
    uint32_t size;
    if (!coded.ReadVarint32(&size))
        return false;
    coded.PushLimit(size);
    return record.ParseFromCodedStream(&coded);
}

int main(int argc, char **argv) {
    std::ifstream file(argc == 2 ? argv[1] : "", std::ios::binary);
    IstreamInputStream bytes(&file);
    if (!skip_header(bytes)) {
        std::cerr << "usage: gem5_count PLAIN_INSTRUCTION_TRACE\n";
        return 2;
    }
    std::array<uint64_t, 256> counts{};
    for (Instruction record; read_record(bytes, record);)
        counts.at(record.type())++;
    for (size_t type = 0; type < counts.size(); type++)
        if (counts[type])
            std::cout << type << ',' << counts[type] << '\n';
}
