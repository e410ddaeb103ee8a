batchsweep_layer(probe_pip probe_kit ${CMAKE_DL_LIBS})

configure_file(find.py ${PROJECT_BINARY_DIR}/${BATCHSWEEP_LIBEXEC}/pip/find.py COPYONLY)
install(FILES find.py DESTINATION ${BATCHSWEEP_LIBEXEC}/pip)
