"""CycloneDX bills of materials, of a lock or of an image. The same input always gives the same bytes."""

from envgen.reports.sbom.document import bill_of_image, bill_of_materials

__all__ = ["bill_of_image", "bill_of_materials"]
