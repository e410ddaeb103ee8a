add_library(cluster_double STATIC cluster.c)
target_link_libraries(cluster_double PUBLIC schedule)
