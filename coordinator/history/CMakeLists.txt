batchsweep_layer(history analysis page)

include(Embed)
batchsweep_embed(history history_script history.js)
