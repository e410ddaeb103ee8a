/* Linked into a batchsweep that carries its own Open MPI. That library knows only the folder that
 * it was built for, so it is told the real one here: under srun, no script runs that could. */
#include "common/util/file.h"
#include "common/util/memory.h"
#include "common/util/text.h"

/* mpirun puts its libraries' folder first on the ranks' library path. A user's Python would inherit
 * that, and load our OpenSSL, OpenBLAS and C++ runtime in place of its own. */
static void drop_from_library_path(const char *folder) {
    const char *path = getenv("LD_LIBRARY_PATH");
    size_t length = strlen(folder);
    while (path && text_starts_with(path, folder) && (path[length] == ':' || !path[length]))
        path = path[length] ? path + length + 1 : NULL;
    if (path)
        setenv("LD_LIBRARY_PATH", path, 1);
    else
        unsetenv("LD_LIBRARY_PATH");
}

/* A site sets these for its own Open MPI, as in OMPI_MCA_pml=ucx. They would override
 * openmpi-mca-params.conf with components that cannot work here. */
static void drop_choices_of_transport(void) {
    unsetenv("OMPI_MCA_pml");
    unsetenv("OMPI_MCA_btl");
    unsetenv("OMPI_MCA_mtl");
    unsetenv("OMPI_MCA_osc");
    unsetenv("OMPI_MCA_coll");
}

__attribute__((constructor)) static void locate_mpi(void) {
    char *runtime = path_installed("libexec/batchsweep/runtime");
    char *libraries = path_join(runtime, "lib");
    setenv("OPAL_PREFIX", runtime, 1);
    setenv("PMIX_PREFIX", runtime, 1);
    drop_from_library_path(libraries);
    drop_choices_of_transport();
    free(libraries);
    free(runtime);
}
