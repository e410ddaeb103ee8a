batchsweep_layer(util cjson::cjson xxhash::xxhash Threads::Threads m)
