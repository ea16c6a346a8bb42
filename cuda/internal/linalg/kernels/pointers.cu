// Lists the address of each member of an array, as the batched routines of cuBLAS and cuSOLVER want.

struct Args {
  Index* out;
  Index first, bytes, members;
};

KERNEL {
  EACH_THREAD(member, p.members) p.out[member] = p.first + member * p.bytes;
}
