repo:
  namespace: batchsweep
