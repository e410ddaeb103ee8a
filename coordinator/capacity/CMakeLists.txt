batchsweep_layer(capacity analysis input page)

include(Embed)
batchsweep_embed(capacity capacity_script page/load.js page/main.js)
