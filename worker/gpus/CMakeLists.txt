batchsweep_layer(gpus util ${CMAKE_DL_LIBS})

batchsweep_libexec(list-gpus list/main.c)
target_link_libraries(list-gpus gpus)
