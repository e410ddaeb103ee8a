configure_file(batchsweep.sbatch ${PROJECT_BINARY_DIR}/${BATCHSWEEP_DATA}/slurm/batchsweep.sbatch
               COPYONLY)
install(DIRECTORY ./ DESTINATION ${BATCHSWEEP_DATA}/slurm USE_SOURCE_PERMISSIONS
        PATTERN CMakeLists.txt EXCLUDE)
