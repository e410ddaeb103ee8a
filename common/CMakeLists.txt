batchsweep_layer(common cjson::cjson xxhash::xxhash Threads::Threads m)
batchsweep_add_subfolders()
