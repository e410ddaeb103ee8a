batchsweep_layer(html report capacity page)
batchsweep_add_subfolders()

include(Embed)
batchsweep_embed(html html_script page/decisions.js page/hardware.js ../../capacity/page/load.js
                 page/models.js page/tokens.js page/fleet.js page/main.js)
