batchsweep_layer(util cjson::cjson xxhash::xxhash Threads::Threads m)
target_include_directories(util PRIVATE ${icuuc_INCLUDE_DIR}) # for macros: ICU is not linked
