// What the environment says about the program that started this process.
#pragma once

namespace retape::distributed {

/// Whether an MPI launcher started this process.
bool has_mpi_launcher();

/// Throws if the launcher started several processes. A process that has found no other rank calls
/// this, since each would otherwise train alone as rank 0 of 1.
void check_launched_alone();

}  // namespace retape::distributed
