#include <Python.h>
#include <numpy/arrayobject.h>

#include <string>

double squares(int count);
std::string device();
void dump(const char* path, double value);

static PyObject* step(PyObject*, PyObject* path) {
  dump(PyUnicode_AsUTF8(path), squares(3));
  return PyUnicode_FromString(device().c_str());
}

static PyMethodDef methods[] = {{"step", step, METH_O, nullptr}, {nullptr, nullptr, 0, nullptr}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "torch._C", nullptr, -1, methods};

PyMODINIT_FUNC PyInit__C() {
  import_array();
  return PyModule_Create(&definition);
}
