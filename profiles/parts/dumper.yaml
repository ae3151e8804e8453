description: torch.utils.dumper for stock torch, with the interface and HDF5 layout of Ascend's fork
pip: [numpy, h5py]
copy: [{from: ../../envgen/dumper/site-packages, to: /opt/conda/site-packages}]
