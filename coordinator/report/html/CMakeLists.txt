batchsweep_layer(html report page)
batchsweep_add_subfolders()

include(Embed)
batchsweep_embed(html html_script page/decisions.js page/hardware.js page/models.js page/fleet.js
                 page/main.js)
