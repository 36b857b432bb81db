// NumPy's own C interface is used because the buffer protocol and DLPack each cost several hundred nanoseconds an
// array, and a small search handles four arrays in a few microseconds. It also describes every layout and type.
#include "arrays.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace nearwise::python {
namespace {

using Kind = nb::dlpack::dtype_code;

constexpr std::endian kSwapped = std::endian::native == std::endian::little ? std::endian::big : std::endian::little;

PyArrayObject* as_numpy(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

/// Takes over a new reference from the C interface, where null means that an exception is set.
nb::object own(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::object convert_in_python(nb::handle value, const char* name) {
  return nb::module_::import_("nearwise._inputs").attr("as_array_or_tensor")(value, name);
}

std::optional<Type> find_type(Kind kind, std::size_t bits) {
  static constexpr auto kTypes = std::to_array<std::pair<Kind, Type>>({
      {Kind::Float, Type::float32},
      {Kind::Float, Type::float64},
      {Kind::Float, Type::float16},
      {Kind::Bfloat, Type::bfloat16},
      {Kind::Int, Type::int64},
      {Kind::Int, Type::int32},
      {Kind::Int, Type::int16},
      {Kind::Int, Type::int8},
      {Kind::UInt, Type::uint64},
      {Kind::UInt, Type::uint32},
      {Kind::UInt, Type::uint16},
      {Kind::UInt, Type::uint8},
      {Kind::Bool, Type::boolean},
  });
  for (const auto& [known, type] : kTypes) {
    if (known == kind && 8 * size_of(type) == bits) return type;
  }
  return std::nullopt;
}

std::optional<Type> element_type(PyArrayObject* array) {
  const auto bits = 8 * static_cast<std::size_t>(PyArray_ITEMSIZE(array));
  if (PyArray_ISFLOAT(array)) return find_type(Kind::Float, bits);
  if (PyArray_ISSIGNED(array)) return find_type(Kind::Int, bits);
  if (PyArray_ISUNSIGNED(array)) return find_type(Kind::UInt, bits);
  if (PyArray_ISBOOL(array)) return Type::boolean;
  if (std::string_view(PyArray_DESCR(array)->typeobj->tp_name).ends_with("bfloat16")) return Type::bfloat16;
  return std::nullopt;
}

[[noreturn]] void refuse_type(const char* name, const char* found) {
  nb::raise_type_error("%s must hold floats of 16 to 64 bits, integers or bools, not %s", name, found);
}

/// Fills in the shape. `strides` count steps of `unit` bytes.
template <class Extent>
void set_shape(Matrix& matrix, const char* name, std::size_t dimensions, const Extent* shape, const Extent* strides,
               std::ptrdiff_t unit) {
  if (dimensions != 1 && dimensions != 2) {
    PyErr_Format(PyExc_ValueError, "%s must be rows of numbers, not an array of %zu dimensions", name, dimensions);
    throw nb::python_error();
  }
  matrix.single = dimensions == 1;
  matrix.view.rows = matrix.single ? 1 : static_cast<std::size_t>(shape[0]);
  matrix.view.columns = static_cast<std::size_t>(shape[dimensions - 1]);
  matrix.view.column_stride = strides[dimensions - 1] * unit;
  matrix.view.row_stride = matrix.single ? shape[0] * matrix.view.column_stride : strides[0] * unit;
}

Matrix read_array(nb::handle value, const char* name) {
  PyArrayObject* array = as_numpy(value);
  const std::optional<Type> type = element_type(array);
  if (!type) refuse_type(name, nb::str(nb::handle(value.attr("dtype").attr("name"))).c_str());
  Matrix matrix;
  matrix.array = nb::borrow(value);
  matrix.view.data = PyArray_DATA(array);
  matrix.view.type = *type;
  matrix.view.byte_order = PyArray_ISBYTESWAPPED(array) ? kSwapped : std::endian::native;
  set_shape(matrix, name, PyArray_NDIM(array), PyArray_DIMS(array), PyArray_STRIDES(array), 1);
  return matrix;
}

Matrix read_tensor(nb::handle value, const char* name) {
  Matrix matrix;
  auto& tensor = matrix.tensor;
  if (!nb::try_cast(value, tensor) || !tensor.is_valid()) {
    nb::raise_type_error("%s could not be read as a dense tensor through DLPack", name);
  }
  const auto kind = static_cast<Kind>(tensor.dtype().code);
  const std::optional<Type> type = find_type(kind, tensor.dtype().bits);
  if (!type || tensor.dtype().lanes != 1) refuse_type(name, kind == Kind::Complex ? "complex" : "this tensor's type");
  matrix.view.data = tensor.data();
  const int place = tensor.device_type();
  if (place == nb::device::cuda::value || place == nb::device::cuda_managed::value) {
    matrix.view.cuda_device = tensor.device_id();
  }
  matrix.view.type = *type;
  set_shape(matrix, name, tensor.ndim(), tensor.shape_ptr(), tensor.stride_ptr(),
            static_cast<std::ptrdiff_t>(size_of(*type)));
  return matrix;
}

Matrix read_matrix(nb::handle value, const char* name) {
  // A subclass may carry a mask, so only the plain class takes the short way.
  if (PyArray_CheckExact(value.ptr()) && element_type(as_numpy(value))) return read_array(value, name);
  const nb::object converted = convert_in_python(value, name);
  return PyArray_Check(converted.ptr()) ? read_array(converted, name) : read_tensor(converted, name);
}

template <class T>
nb::object to_array(std::vector<T> values, int numpy_type, int dimensions, npy_intp* shape) {
  auto kept = std::make_unique<std::vector<T>>(std::move(values));
  nb::object array = own(PyArray_SimpleNewFromData(dimensions, shape, numpy_type, kept->data()));
  nb::capsule owner(kept.release(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  if (PyArray_SetBaseObject(as_numpy(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

Matrix read_items(nb::handle items) {
  Matrix matrix = read_matrix(items, "items");
  if (matrix.single) throw nb::value_error("items must have 2 dimensions, a row for each item, not 1");
  return matrix;
}

Matrix read_queries(nb::handle queries) { return read_matrix(queries, "queries"); }

Ids read_ids(nb::handle ids) {
  const bool plain = PyArray_CheckExact(ids.ptr()) || PyLong_Check(ids.ptr()) || PyArray_IsScalar(ids.ptr(), Integer);
  const nb::object converted = plain ? nb::borrow(ids) : convert_in_python(ids, "ids");
  const nb::object given = own(PyArray_FROM_O(converted.ptr()));
  PyArrayObject* array = as_numpy(given);
  const npy_intp count = PyArray_SIZE(array);
  if (count > 0 && !PyArray_ISINTEGER(array)) throw nb::type_error("ids must be integers of at most 64 bits");
  if (PyArray_NDIM(array) > 1) throw nb::value_error("ids must be one id or a flat sequence of them");
  const nb::object packed = own(PyArray_FROM_OTF(given.ptr(), NPY_INT64, NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST));
  const std::span values(static_cast<const std::int64_t*>(PyArray_DATA(as_numpy(packed))), count);
  if (PyArray_ISUNSIGNED(array) && std::ranges::any_of(values, [](std::int64_t id) { return id < 0; })) {
    throw nb::value_error("ids must be rows of the index, and one is beyond 2^63");
  }
  // Copied, so that no other thread can change an id between its check and its use.
  return {.values = {values.begin(), values.end()}, .single = PyArray_NDIM(array) == 0};
}

nb::tuple to_arrays(Neighbours found, bool single) {
  std::array shape = {static_cast<npy_intp>(found.queries), static_cast<npy_intp>(found.k)};
  const int dimensions = single ? 1 : 2;
  npy_intp* extents = &shape[2 - dimensions];
  return nb::make_tuple(to_array(std::move(found.scores), NPY_FLOAT64, dimensions, extents),
                        to_array(std::move(found.ids), NPY_INT64, dimensions, extents));
}

}  // namespace nearwise::python
