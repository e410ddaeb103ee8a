# Apart from util, because ICU loads libstdc++, which a probe must not load before its runtime.
batchsweep_layer(encoding util icui18n::icui18n icuuc::icuuc)
