#include <H5Cpp.h>

#include <string>

void dump(const char* path, double value) {
  H5::H5File file(std::string(path), H5F_ACC_TRUNC);
  if (!file.nameExists("result")) { // which HDF5 1.10.0 lacks
    const H5::PredType& type = H5::PredType::NATIVE_DOUBLE;
    file.createDataSet("result", type, H5::DataSpace()).write(&value, type);
  }
}
