add_library(model_double STATIC coverage.c model.c sweep.c)
target_link_libraries(model_double PUBLIC search stop)
